"""Check that cached features are those of each image on its own."""

import json
from collections.abc import Callable, Iterator
from importlib import import_module

import numpy as np

from genbounds.front_ends.features import features
from genbounds.store.examples import load_part
from genbounds.store.hdf5 import Stored

IMAGES = 8
TOLERANCE = 1e-3  # of a row of length 1; roots of values near 0 magnify their rounding


def feature_faults(dataset: Stored, input_of: Callable[[Stored, str], Stored]) -> Iterator[str]:
    """A statistic of the data set in the front end would make these differ."""
    if dataset.attribute("stage") != "features":
        return
    spec = json.loads(dataset.attribute("settings"))["front_end"]
    front_end = import_module(f"genbounds.front_ends.{spec['name']}")
    images, cached = (load_part(file, "train") for file in (input_of(dataset, "dataset"), dataset))
    if not np.array_equal(images.y, cached.y):
        yield "the features do not have their images' labels"
        return
    for row in np.linspace(0, len(images.y) - 1, IMAGES).astype(int):
        alone = features(front_end, spec, images.x[row : row + 1])[0]
        if not np.linalg.norm(alone - cached.x[row]) <= TOLERANCE:
            yield f"image {row} on its own has other features than the cached ones"
            return
