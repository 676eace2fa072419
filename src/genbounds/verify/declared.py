"""Hold a declared risk to the examples that it is about."""

import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from genbounds.core.arrays import Examples
from genbounds.data.names import folded
from genbounds.verify.loss import Risk
from genbounds.verify.units import Units


def label_faults(risk: Risk, examples: Examples) -> Iterator[str]:
    x, y = examples
    if risk.per:
        is_next = x[:, 1:].shape == y.shape and ((y == x[:, 1:]) | (y == -1)).all()
        if not (
            is_next and (y >= 0).any(axis=1).all() and -1 <= x.min() <= x.max() < risk.vocabulary
        ):
            yield "its labels are not the tokens that follow, within its vocabulary"
    elif risk.targets:
        if not (risk.targets[0] <= y.min() and y.max() <= risk.targets[1]):
            yield "a label lies outside the declared range"
    elif y.dtype.kind == "f" or y.min() < 0:
        yield "its examples do not have one class number each"
    elif risk.classes is not None and y.max() >= risk.classes:
        yield f"its risk has {risk.classes} classes, and a label is {y.max()}"


def _loosely(label: Any) -> Hashable:
    """A config may spell a label otherwise than the data does."""
    text = folded(str(label)).strip("'\"")
    with suppress(ValueError):
        return float(text)
    return text


def class_faults(risk: Risk, names: Sequence[Hashable] | None) -> Iterator[str]:
    """``names`` are the labels of the classes, if they are known."""
    if risk.classes is None:
        return
    if names is not None and len(names) != risk.classes:
        yield f"its risk has {risk.classes} classes, and the data has {len(names)}"
        return
    if len(set(risk.parts)) < len(risk.parts):
        yield "two classes have the same label"
    for number, label in risk.named:
        if number not in range(risk.classes):
            yield f"there is no class number {number}"
        elif names and label != names[number] and _loosely(label) != _loosely(names[number]):
            yield f"the class number {number} is {names[number]!r}, not {label!r}"


def baseline_faults(units: Units, stated: float) -> Iterator[str]:
    if (due := units.baseline()) is None:
        return
    # For a user's own loss some constants are tried, and others may have done better.
    is_lower = units.risk.name == "bounded" and stated <= due + 1e-6 * units.risk.width
    if not (is_lower or math.isclose(stated, due, abs_tol=1e-12 * units.risk.width)):
        yield f"the baseline is {due:.6f}, not {stated}"


def group_faults(units: Units) -> Iterator[str]:
    if (cap := units.risk.group_cap) is None:
        return
    if not units.is_grouped:
        yield "its risk has a group_cap, and there are no groups"
    elif (largest := np.bincount(units.draw).max()) > cap:
        yield f"a group has {largest:,} rows, and group_cap is {cap:,}"
