"""The risks that a certificate can bound. ``verify/risks.py`` computes each a second time."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import SerializeAsAny

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.core.margins import margins
from genbounds.core.parts import refusing_planned
from genbounds.core.settings import Count, by_name
from genbounds.task.class_risks import BalancedError, ClassError, OneMinusF1, OneMinusPrecision
from genbounds.task.next_token import NextToken
from genbounds.task.own_risk import Bounded
from genbounds.task.real_risks import Absolute, Brier, LogLoss, Squared
from genbounds.task.risk import Risk, class_shares, two_columns

if TYPE_CHECKING:
    from torch import Tensor

__all__ = [
    "Absolute",
    "BalancedError",
    "Bounded",
    "Brier",
    "ClassError",
    "Error",
    "LogLoss",
    "NextToken",
    "OneMinusF1",
    "OneMinusPrecision",
    "Risk",
    "Squared",
    "TopK",
]


class Error(Risk):
    """The share of examples on which the true class does not have the highest score."""

    name: Literal["error"] = "error"
    by_margin = True

    def __call__(self, outputs: Array, y: Array) -> Array:
        return ~(margins(outputs, y) > 0)

    def baseline(self, y: Array, weights: Array | None = None) -> float:
        return float(1 - class_shares(y, weights).max())


class TopK(Risk):
    """The share of examples whose class is not among the k with the highest scores."""

    name: Literal["top_k"] = "top_k"
    positional = ("k",)

    k: Count = 5
    """The number of best classes that count, which must be below the number of classes."""

    def __call__(self, outputs: Array, y: Array) -> Array:
        true = np.take_along_axis(outputs, y[:, None], axis=1)
        return np.asarray((~(outputs < true)).sum(axis=1) > self.k)

    def baseline(self, y: Array, weights: Array | None = None) -> float:
        return float(np.sort(class_shares(y, weights))[: -self.k].sum())

    def for_classes(self, names: Sequence[Hashable]) -> Self:
        if self.k >= len(names):
            raise GenboundsError(f"k is {self.k}, and there are {len(names)} classes. Lower it.")
        return self

    def predictions(self, outputs: Array) -> Array:
        return np.argsort(-two_columns(outputs), axis=1, kind="stable")[:, : self.k]

    def surrogate(
        self, centre: "Tensor", deviation: "Tensor", y: "Tensor", weights: "Tensor | None" = None
    ) -> "Tensor":
        from genbounds.task.surrogates import top_k_probability

        if self.k == 1:
            return super().surrogate(centre, deviation, y, weights)
        return top_k_probability(centre, deviation, y, self.k, weights)


RISKS: dict[str, type[Risk]] = {
    "error": Error,
    "top_k": TopK,
    "class_error": ClassError,
    "balanced_error": BalancedError,
    "one_minus_precision": OneMinusPrecision,
    "one_minus_f1": OneMinusF1,
    "absolute": Absolute,
    "squared": Squared,
    "brier": Brier,
    "log_loss": LogLoss,
    "next_token": NextToken,
}
STORED_RISKS = RISKS | {"bounded": Bounded}
ERROR = Error()
AnyRisk = Annotated[SerializeAsAny[Risk], by_name(RISKS, Bounded), refusing_planned(STORED_RISKS)]


def stored_risk(settings: Mapping[str, Any]) -> Risk:
    """Build the risk in a file's settings. A user's own comes without its function."""
    own = settings.get("risk", {"name": "error"})
    return STORED_RISKS[own["name"]].model_validate(own, strict=False)
