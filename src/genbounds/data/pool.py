"""A stored data set, from which training sets are drawn."""

from dataclasses import dataclass

from genbounds.arrays import Examples


@dataclass(frozen=True)
class Pool:
    train: Examples
    test: Examples
    class_names: list[str]
    divisor: float = 1.0
    """Inputs are the stored values over this, so that images can stay bytes."""
    layout: tuple[int, ...] = ()
    """The sides of one example, where a file stores it as more than a flat row."""
