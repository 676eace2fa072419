"""The risks, written a second time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from genbounds.core.arrays import Array


def rivals(logits: Array, y: Array, lead: Array | float) -> Array:
    """Count in each row the other classes that the true one does not beat by more than ``lead``."""
    logits = np.hstack([np.zeros_like(logits), logits]) if logits.shape[1] == 1 else logits
    true = np.take_along_axis(logits, y[:, None], axis=1)
    beaten = (logits + lead < true) | (np.arange(logits.shape[1]) == y[:, None])
    return np.asarray((~beaten).sum(axis=1))


@dataclass(frozen=True)
class Risk:
    wrong: Callable[[Array, Array, Array | float], Array]
    """From logits, labels and the lead that a class needs, it says which rows have the loss 1."""
    baseline: Callable[[Array], float]
    """It gives the best constant predictor's risk, from the classes' shares, largest first."""

    def count(self, logits: Array, y: Array, lead: Array | float = 0.0) -> int:
        return int(self.wrong(logits, y, lead).sum())


def error() -> Risk:
    return Risk(lambda logits, y, lead: rivals(logits, y, lead) > 0, lambda shares: 1 - shares[0])


RISKS: dict[str, Callable[..., Risk]] = {"error": error}
ERROR = error()


def risk_of(settings: Mapping[str, Any]) -> tuple[Risk, str]:
    """Return the risk that a claim's settings name, and how a row has to spell it."""
    given = dict(settings.get("risk", {"name": "error"}))
    name = given.pop("name")
    spelt = ", ".join(f"{key}={value}" for key, value in given.items())
    return RISKS[name](**given), f"{name}({spelt})" if spelt else name
