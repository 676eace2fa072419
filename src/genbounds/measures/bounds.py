"""Make the rows of ``bounds.csv``: each bound at the margin γ that each rule gives."""

import math
from collections.abc import Callable, Mapping
from typing import TypedDict, cast

import numpy as np

from genbounds.core.errors import NotCovered
from genbounds.core.margins import error_rate
from genbounds.measures.measurement import Measurement
from genbounds.measures.norms import Norms
from genbounds.measures.settings import BoundSettings

GRID_POINTS = 64
DIVERGED = "training diverged"
FOR_CLASSES = "it is defined only for classes, and these targets are real numbers"
NOT_FINITE = "the value is not a finite number"


class Measure:
    """This is the base of all bounds, built in or a user's own."""

    takes_margin = False
    """If it does not depend on γ, it gets one row, under the rule ``none``."""
    needs_classes = True
    scales_with_inputs = False
    """If so, its term leaves out the factor B = max ‖x‖."""
    with_constants: Callable[[Norms, float, float, float], float] | None = None
    """If a theorem bounds the error, this does so from the norms, γ, the margin error and δ."""
    note = ""

    def term(self, measurement: Measurement, gamma: float) -> float:
        """Return its value, or raise NotCovered with the reason why it has none."""
        raise NotImplementedError


class BoundRow(TypedDict):
    bound: str
    margin_rule: str
    gamma: float | None
    margin_error: float | None
    value: float | None
    value_times_b: float | None
    guarantee: float | None
    delta: float | None
    note: str


def bound_quantity(bound: str, rule: str) -> str:
    """Return the name that a bound at this rule has in slopes and scorecards."""
    return bound if rule in ("target", "none") else f"{bound}_{rule}"


def bound_rows(
    measures: Mapping[str, Measure], measurement: Measurement | None, settings: BoundSettings
) -> list[BoundRow]:
    """A row without a value says why. A run that diverged has no measurement."""
    rows = []
    for name, measure in measures.items():
        for rule in settings.margin_rules if measure.takes_margin else ["none"]:
            blank = dict.fromkeys(BoundRow.__annotations__)
            row = cast(BoundRow, blank | {"bound": name, "margin_rule": rule, "note": ""})
            try:
                if measurement is None:
                    raise NotCovered(DIVERGED)
                if measure.needs_classes and not len(measurement.margins):
                    raise NotCovered(FOR_CLASSES)
                _fill(row, measure, measurement, settings)
            except NotCovered as reason:
                row["note"] = str(reason)
            except OverflowError:
                row["note"] = NOT_FINITE
            rows.append(row)
    return rows


def _fill(
    row: BoundRow, measure: Measure, measurement: Measurement, settings: BoundSettings
) -> None:
    """Fill the row cell by cell, so that it keeps what was known before any refusal."""
    rule, gamma = row["margin_rule"], 0.0
    if measure.takes_margin:
        gamma = row["gamma"] = _choose_gamma(rule, measure, measurement, settings.gamma)
    if len(measurement.margins):
        row["margin_error"] = error_rate(measurement.margins, gamma)
    if measure.takes_margin and gamma <= 0:
        raise NotCovered(f"the {rule} margin is not positive")
    value = measure.term(measurement, gamma)
    if not math.isfinite(value):
        raise NotCovered(NOT_FINITE)
    row["value"], row["note"] = value, measure.note
    if measure.scales_with_inputs:
        row["value_times_b"] = value * measurement.norms.largest_input
    if settings.with_guarantee and (guarantee := measure.with_constants):
        margin_error = error_rate(measurement.margins, gamma)
        row["guarantee"] = guarantee(measurement.norms, gamma, margin_error, settings.delta)
        row["delta"] = settings.delta


def _choose_gamma(
    rule: str, measure: Measure, measurement: Measurement, target: float | None
) -> float:
    margins = measurement.margins
    if rule == "target":
        if target is None:
            raise NotCovered("no target margin: training did not stop at one, and gamma is not set")
        return target
    if rule == "median":
        return float(np.median(margins))
    positive = margins[margins > 0]
    if not len(positive):
        raise NotCovered("no training margin is positive")
    # Each γ lies just below a margin, so that its example is no margin error.
    grid = np.nextafter(np.quantile(positive, np.linspace(0, 1, GRID_POINTS), method="lower"), 0)
    gammas: list[float] = grid.tolist()
    return min(gammas, key=lambda g: error_rate(margins, g) + measure.term(measurement, g))
