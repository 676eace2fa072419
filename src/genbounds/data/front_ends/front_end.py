"""What is asked of a front end."""

from typing import Protocol

from genbounds.core.arrays import Examples
from genbounds.core.runtime import ON_CPU, Runtime
from genbounds.data.dataset import Dataset


class FrontEnd(Protocol):
    """A front end treats each image alone, so no statistic of the data enters."""

    @property
    def name(self) -> str: ...

    def features(self, examples: Examples) -> Examples:
        """Each row of the result has the length 1, or is 0."""

    def apply(self, dataset: Dataset, runtime: Runtime = ON_CPU) -> Dataset:
        """Give the features as a data set like any other, so that later stages need not know."""
