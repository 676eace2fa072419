"""MNIST, Fashion-MNIST and CIFAR-10 as a source, with pixels in [0, 1]."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from genbounds.core.arrays import Array, Examples, Shape
from genbounds.core.settings import Seed
from genbounds.data import cifar, idx
from genbounds.data.dataset import Dataset, Pooled, Source

TEST_SIZE = 10_000

PublicName = Literal["mnist", "fashion-mnist", "cifar10"]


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


class PublicImages(Pooled):
    """MNIST, Fashion-MNIST or CIFAR-10, with pixels in [0, 1] and their own test sets."""

    name: PublicName
    binary: bool = False
    """Whether to merge the classes 0 to 4 and 5 to 9 into two."""

    has_fixed_test_set: ClassVar[bool] = True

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


class DeformedMnist(Source):
    """MNIST and 15 deformed copies of each training image, or as many as a size needs. They are
    not independent, so they get no guarantee or certificate but that of `hold_out`, on MNIST's own
    test set."""

    name: Literal["deformed-mnist"] = "deformed-mnist"
    binary: bool = False
    """Whether to merge the classes 0 to 4 and 5 to 9 into two."""
    seed: Seed = 0
    """The seed of the deformations."""

    def load(self, test_size: int | None, downloaded: Dataset | None) -> Dataset:
        plain = PublicImages(name="mnist", binary=self.binary).load(test_size, downloaded)
        return replace(plain, deformation_seed=self.seed)
