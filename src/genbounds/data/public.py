"""MNIST and Fashion-MNIST as a source, with pixels in [0, 1]."""

from dataclasses import dataclass

import numpy as np

from genbounds.core.arrays import Examples, Shape
from genbounds.data.dataset import Dataset

SHAPE: Shape = (1, 28, 28)
TRAIN_SIZE, TEST_SIZE = 60_000, 10_000


@dataclass(frozen=True)
class FetchSettings:
    name: str


@dataclass(frozen=True)
class PublicImages:
    name: str
    label_noise: float = 0.0
    binary: bool = False
    """Classes 0 to 4 against 5 to 9."""

    def load(self, test_size: int | None, downloaded: Dataset | None) -> Dataset:
        assert downloaded is not None
        assert downloaded.train is not None

        def labelled(part: Examples) -> Examples:
            y = part.y.astype(np.int64)
            return Examples(part.x.reshape(-1, *SHAPE), y // 5 if self.binary else y)

        names = ["0-4", "5-9"] if self.binary else list("0123456789")
        return Dataset(labelled(downloaded.train), labelled(downloaded.test), names, divisor=255.0)
