"""Count one run's training and test margins in the same bins."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from genbounds.measures.measurement import Measurement


@dataclass(frozen=True)
class HistogramSettings:
    bins: int


class HistogramRow(TypedDict):
    split: str
    low: float
    high: float
    share: float


def histogram_rows(measurement: Measurement | None, bins: int) -> list[HistogramRow]:
    if measurement is None:
        return []
    margins = {"train": measurement.margins, "test": measurement.test_margins}
    edges = np.histogram_bin_edges(np.concatenate([*margins.values()]), bins)
    rows = []
    for split, values in margins.items():
        shares = np.histogram(values, edges)[0] / len(values)
        cells = zip(edges[:-1].tolist(), edges[1:].tolist(), shares.tolist(), strict=True)
        rows += [HistogramRow(split=split, low=a, high=b, share=share) for a, b, share in cells]
    return rows
