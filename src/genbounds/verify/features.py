"""Check that cached features are those of each input on its own."""

from collections.abc import Iterator, Mapping

import numpy as np

from genbounds.data.front_ends.table import FRONT_ENDS
from genbounds.store.examples import DatasetFile

INPUTS = 8
TOLERANCE = 1e-3  # A row has length 1, and roots of values near 0 magnify their rounding.


class NotAtHand(Exception):
    pass


def feature_faults(file: DatasetFile, backbones: Mapping[str, str]) -> Iterator[str]:
    """A statistic of the data set in the front end would make these differ."""
    if file.attribute("stage") != "features":
        return
    settings = file.settings()["front_end"]
    if settings["name"] == "pretrained":
        if file.path.stem not in backbones:
            raise NotAtHand("the backbone's features were not made again: give verify the config")
        settings |= {"path": backbones[file.path.stem]}
    front_end = FRONT_ENDS[settings["name"]].model_validate(settings)
    original, features = file.input("dataset", DatasetFile).load(most=0), file.load(most=0)
    if not original.train or not features.train:
        yield "the features have no training inputs"
        return
    inputs, cached = original.for_front_end()[0], features.scaled(features.train)
    if not np.array_equal(inputs.y, cached.y):
        yield "the features do not have their inputs' labels"
        return
    for row in np.linspace(0, len(inputs.y) - 1, INPUTS).astype(int):
        alone = front_end.features(original.scaled(inputs.take([row])))
        if not np.linalg.norm(alone.x[0] - cached.x[row]) <= TOLERANCE:
            yield f"input {row} on its own has other features than the cached ones"
            return
