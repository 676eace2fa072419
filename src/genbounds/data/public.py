"""MNIST, Fashion-MNIST and CIFAR-10 as a source, with pixels in [0, 1]."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from genbounds.core.arrays import Array, Examples, Shape
from genbounds.data import cifar, idx
from genbounds.data.dataset import Dataset

TEST_SIZE = 10_000


class Public(NamedTuple):
    shape: Shape
    train_size: int
    fetch: Callable[[Path, Sequence[str] | None], dict[str, Array]]


PUBLIC = {
    "mnist": Public((1, 28, 28), 60_000, partial(idx.fetch, idx.MNIST)),
    "fashion-mnist": Public((1, 28, 28), 60_000, partial(idx.fetch, idx.FASHION_MNIST)),
    "cifar10": Public((3, 32, 32), 50_000, cifar.fetch),
}


@dataclass(frozen=True)
class FetchSettings:
    name: str


def fetch_dataset(name: str, data_dir: Path, mirrors: Sequence[str] | None) -> Dataset:
    """Get a public data set as its files have it."""
    arrays = PUBLIC[name].fetch(data_dir, mirrors)
    train, test = (Examples(arrays[f"{part}/x"], arrays[f"{part}/y"]) for part in ("train", "test"))
    return Dataset(train, test, class_names=[])


@dataclass(frozen=True)
class PublicImages:
    name: str
    label_noise: float = 0.0
    binary: bool = False
    """Whether classes 0 to 4 stand against 5 to 9."""

    def load(self, test_size: int | None, downloaded: Dataset | None) -> Dataset:
        assert downloaded is not None
        assert downloaded.train is not None

        def labelled(part: Examples) -> Examples:
            y = part.y.astype(np.int64)
            return Examples(
                part.x.reshape(-1, *PUBLIC[self.name].shape), y // 5 if self.binary else y
            )

        names = ["0-4", "5-9"] if self.binary else list("0123456789")
        return Dataset(labelled(downloaded.train), labelled(downloaded.test), names, divisor=255.0)


@dataclass(frozen=True)
class DeformedMnist(PublicImages):
    seed: int = 0

    def load(self, test_size: int | None, downloaded: Dataset | None) -> Dataset:
        plain = PublicImages("mnist", binary=self.binary).load(test_size, downloaded)
        return replace(plain, deformation_seed=self.seed)
