"""Count a bound's violations over a study's runs, and test whether chance explains them.

A true bound is below the risk for at most a share δ of training sets. Two kinds of luck could make
it look worse, and each gets a part of the test's level:

1. The test error is noisy. A violation counts only if it is clear at ``TEST_SET_LEVEL`` over the
   number of runs, so that with that confidence all counted violations are real.
2. The training sets may be unlucky. Runs of one size and seed share theirs, so they count as one
   sample, with the share of them that violate. If no example is in more than k of the U samples, a
   mean share v ≥ δ has a chance of at most exp(−(U/k)·kl(v‖δ)). That is the Chernoff bound for
   read-k families: Gavinsky, Lovett, Saks and Srinivasan (2015), arXiv:1205.1478. It follows from
   Finner's inequality, which covers shares as well as indicators.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from genbounds.certificates.claims import excess_nats
from genbounds.data.sampling import SampleSettings, draw_indices
from genbounds.report.tables import RUN, Tables

if TYPE_CHECKING:
    from pandas import DataFrame

LEVEL = 0.05
"""A true bound is refuted in at most this share of studies."""
TEST_SET_LEVEL = 0.01
UNKNOWN_POOL = 0
"""Among the pools' sizes, this stands for samples that may all be the same."""
KINDS = ("own", "guarantee", "certificate")
TOO_FEW = "the runs have too few separate training sets for any refutation"


class ValidityRow(TypedDict, total=False):
    bound: str
    kind: str
    runs: int
    """This many runs gave it a value."""
    violations: int
    delta: float
    refuted: bool
    p_value: float
    below_test_error: int
    """This counts the runs whose test error exceeds it, clearly or not."""
    samples: float
    """The runs are worth this many independent training sets."""
    note: str


def most_shared(samples: Sequence[tuple[int, int]], pools: Sequence[int]) -> int:
    """Return the most samples, each a size and a seed, that any one example may be in."""
    if UNKNOWN_POOL in pools:
        return len(samples)
    most = 0
    for pool in pools:  # Two pools may hold the same rows, so their counts add up.
        counts = np.zeros(pool, int)
        for m, seed in (sample for sample in samples if sample[0] <= pool):
            counts[draw_indices(SampleSettings(m, seed, pool_size=pool))] += 1
        most += int(counts.max())
    return min(max(most, 1), len(samples))


def _p_value(share: float, delta: float, samples: float) -> float:
    return min(1.0, TEST_SET_LEVEL + math.exp(-excess_nats(delta, share, samples)))


def trial(claims: "DataFrame", shared: int) -> ValidityRow:
    """Judge one bound. A run without a value is no violation, and still counts as a trial."""
    is_violated = claims["excess_nats"].astype(float) >= math.log(len(claims) / TEST_SET_LEVEL)
    shares = is_violated.groupby([claims["m"], claims["seed"]]).mean()
    samples, delta = len(shares) / min(shared, len(shares)), float(claims["delta"].max())
    p_value = _p_value(float(shares.mean()), delta, samples)
    hopeless = TOO_FEW if _p_value(1.0, delta, samples) > LEVEL else ""
    return ValidityRow(
        runs=int(claims["value"].notna().sum()),
        violations=int(is_violated.sum()),
        delta=delta,
        refuted=p_value <= LEVEL,
        p_value=p_value,
        below_test_error=int((claims["value"] < claims["test_error"]).sum()),
        samples=round(samples, 2),
        note=next(iter(claims["note"].dropna()), hopeless),
    )


def validity_rows(tables: Tables, pools: Sequence[int]) -> list[ValidityRow]:
    """``pools`` are the sizes of the data sets from which the samples were taken, if any."""
    claims = tables["claims"].drop_duplicates([*RUN, "bound"])
    samples = sorted(set(zip(claims["m"].tolist(), claims["seed"].tolist(), strict=True)))
    shared = most_shared(samples, pools)
    rows = [
        ValidityRow(bound=name, kind=own["kind"].iloc[0]) | trial(own, shared)
        for name, own in claims.groupby("bound", sort=False)
        if own["value"].notna().any()
    ]
    return sorted(rows, key=lambda row: (not row["refuted"], KINDS.index(row["kind"])))
