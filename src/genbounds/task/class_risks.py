"""Risks that are about given classes."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BeforeValidator

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.core.margins import margins
from genbounds.core.parts import Planned
from genbounds.data.names import folded
from genbounds.task.risk import Risk

MAX_SHOWN = 20  # With more classes than this, their own certificates get no rows.
Label = Annotated[
    bool | int | float | str, BeforeValidator(lambda k: k.item() if hasattr(k, "item") else k)
]


def _loosely(label: Any) -> Hashable:
    """A config may spell a label otherwise than the file does: 1 for '1.0', or yes for Yes."""
    text = folded(str(label)).strip("'\"")
    with suppress(ValueError):
        return float(text)
    return text


class OfOneClass(Risk):
    positional = ("label",)

    label: Label
    """The class, as the data spells it."""
    number: Planned[int | None] = None
    classes: Planned[int | None] = None

    def for_classes(self, names: Sequence[Hashable]) -> Self:
        found = [k for k, name in enumerate(names) if name == self.label]
        found = found or [
            k for k, name in enumerate(names) if _loosely(name) == _loosely(self.label)
        ]
        if len(found) != 1:
            listed = ", ".join(map(str, names[:MAX_SHOWN]))
            raise GenboundsError(f"There is no class {self.label!r}. Name one of: {listed}.")
        return self.planned(number=found[0], classes=len(names))


class ClassError(OfOneClass):
    """The error on the examples of one class, such as the false-negative rate. Always answering
    that class would make it 0, so a fit minimises the balanced error in its place."""

    name: Literal["class_error"] = "class_error"
    by_margin = True
    by_class = True

    def __call__(self, outputs: Array, y: Array) -> Array:
        return ~(margins(outputs, y) > 0)

    def baseline(self, y: Array, weights: Array | None = None) -> float:
        """This is the error of a guess that treats all classes alike."""
        assert self.classes
        return 1 - 1 / self.classes

    def strata(self, y: Array) -> list[Array]:
        return [np.flatnonzero(y == self.number)]


class BalancedError(Risk):
    """The mean of the classes' errors. Up to 20 classes also get a row each, and all of these hold
    at once."""

    name: Literal["balanced_error"] = "balanced_error"
    by_margin = True
    by_class = True

    labels: Planned[tuple[str, ...]] = ()

    def __call__(self, outputs: Array, y: Array) -> Array:
        return ~(margins(outputs, y) > 0)

    def baseline(self, y: Array, weights: Array | None = None) -> float:
        return 1 - 1 / len(self.labels)

    def for_classes(self, names: Sequence[Hashable]) -> Self:
        return self.planned(labels=tuple(map(str, names)))

    def strata(self, y: Array) -> list[Array]:
        return [np.flatnonzero(y == number) for number in range(len(self.labels))]

    def parts(self) -> Sequence[Risk]:
        labels = self.labels if len(self.labels) <= MAX_SHOWN else ()
        return [
            ClassError(label=label, group_cap=self.group_cap).planned(number=k, classes=len(labels))
            for k, label in enumerate(labels)
        ]


class OneMinusPrecision(OfOneClass):
    """Among the examples that are given this class, the share that do not have it. Only a hold-out
    set certifies it."""

    name: Literal["one_minus_precision"] = "one_minus_precision"
    needs_hold_out = True
    complement: ClassVar[str] = "precision"

    def __call__(self, outputs: Array, y: Array) -> Array:
        return np.asarray((y != self.number) | ~(margins(outputs, y) > 0))

    def counted(self, outputs: Array, y: Array) -> Array:
        """However a tie is broken, it counts as a false positive and never as a true one."""
        lead = margins(outputs, np.full(len(y), self.number))
        return np.where(y == self.number, lead > 0, ~(lead < 0))

    def baseline(self, y: Array, weights: Array | None = None) -> float:
        return self.in_units(float((y != self.number).mean()))


class OneMinusF1(OneMinusPrecision):
    """One minus the F1 score of this class. Only a hold-out set certifies it."""

    name: Literal["one_minus_f1"] = "one_minus_f1"  # type: ignore[assignment]
    complement = "F1"

    def counted(self, outputs: Array, y: Array) -> Array:
        return np.asarray(super().counted(outputs, y) | (y == self.number))

    def in_units(self, share: float) -> float:
        """The share of errors among these rows is 1 − J, for Jaccard's J, and F1 = 2J/(1 + J)."""
        return min(1.0, share / (2 - share) * (1 + 1e-15))
