"""The risk of a language model."""

import math
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import model_validator

from genbounds.core.arrays import NO_TOKEN, Answers, Array
from genbounds.core.parts import Planned
from genbounds.core.settings import OpenShare, problem
from genbounds.task.risk import Range, Risk

if TYPE_CHECKING:
    from torch import Tensor


class NextToken(Risk):
    """Bits per token, of the language model that mixes a uniform guess into its predictions."""

    name: Literal["next_token"] = "next_token"
    positional = ("per",)

    per: Literal["document", "token"] = "document"
    """`document` bounds the loss on a new document. `token` bounds that on a fresh token after the
    scored contexts, which says nothing about new documents."""
    smoothing: OpenShare = 0.01
    """The share of the uniform guess. To try several, pay for them with `candidates`."""
    vocabulary: Planned[int | None] = None

    @model_validator(mode="after")
    def _has_no_cap(self) -> Self:
        if self.group_cap:
            raise problem("a language model's unit is set by `per`. Remove it.", "group_cap")
        return self

    def __call__(self, outputs: Array, y: Array) -> Array:
        """The outputs are the log-probabilities of the tokens in ``y``, and each gets a loss."""
        return np.where(y == NO_TOKEN, self.limits[0], -np.log2(self.predictions(outputs)))

    def baseline(self, y: Array, weights: Array | None = None) -> float:
        """This is the best unigram model's loss. A row's tokens share its weight."""
        is_scored = y != NO_TOKEN
        lengths = is_scored.sum(axis=1)
        of_tokens = None if weights is None else np.repeat(weights / lengths, lengths)
        counts = np.bincount(y[is_scored], of_tokens)
        shares = counts[counts > 0] / counts.sum()
        return float(-(shares * np.log2(shares)).sum())

    def _smoothed(self, p: Any) -> Any:
        assert self.vocabulary
        return (1 - self.smoothing) * p + self.smoothing / self.vocabulary

    @property
    def limits(self) -> Range:
        return -math.log2(self._smoothed(1)), -math.log2(self._smoothed(0))

    @property
    def counts(self) -> bool:
        return False

    @property
    def answers(self) -> Answers:
        return "tokens"

    def for_outputs(self, outputs: int, names: Sequence[Hashable] | None = None) -> Self:
        return self.planned(vocabulary=outputs)

    def predictions(self, outputs: Array) -> Array:
        return np.asarray(self._smoothed(np.exp(outputs.astype(float))))

    def is_smooth(self, outputs: int) -> bool:
        return True

    def surrogate(
        self, centre: "Tensor", deviation: "Tensor", y: "Tensor", weights: "Tensor | None" = None
    ) -> "Tensor":
        from genbounds.task.surrogates import weighted_mean

        (low, high), is_scored = self.limits, y != NO_TOKEN
        shares = (-self._smoothed(centre.exp()).log2() - low) / (high - low)
        return weighted_mean((shares * is_scored).sum(dim=1) / is_scored.sum(dim=1), weights)
