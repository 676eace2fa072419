"""The two models of Nagarajan and Kolter (2019), arXiv:1902.04742, that one gradient step fits."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from genbounds.core.arrays import Array, Examples, Predictor, Shape, Weights, chunks
from genbounds.core.errors import NotCovered
from genbounds.networks.chain import Chain
from genbounds.networks.dense import rows_at_once
from genbounds.networks.layers import Dense, Layer
from genbounds.networks.settings import ModelSettings
from genbounds.networks.steps import Step

if TYPE_CHECKING:
    from torch import nn

LARGEST_OUTPUT = 1e6  # stands for infinity when the sample has one class only
INFINITE_WIDTH = "the network has infinitely many exponential units"


class Linear(Chain):
    """A linear classifier after one gradient step from zero."""

    closed_form = True

    name: Literal["linear"] = "linear"

    def layers(self) -> list[Layer]:
        return [Dense("", False, self.inputs, 1)]

    def initial_weights(self, seed: int) -> Weights:
        return {"weight": np.zeros((1, self.inputs), np.float32)}

    def one_step(self, sample: Examples) -> Weights:
        """Return w = Σ yᵢxᵢ, with y = ±1."""
        return {"weight": ((2.0 * sample.y - 1) @ sample.flat)[None].astype(np.float32)}

    def module(self) -> "nn.Module":
        from torch import nn

        return nn.Linear(self.inputs, 1, bias=False)


class Exponential(ModelSettings):
    """Infinitely many exponential units, after one gradient step."""

    closed_form = True

    name: Literal["exponential"] = "exponential"

    @property
    def input_shape(self) -> Shape:
        return (self.inputs,)

    def initial_weights(self, seed: int) -> Weights:
        return {}

    def parameter_names(self) -> list[str]:
        return []

    def layers(self) -> list[Layer]:
        raise NotCovered(INFINITE_WIDTH)

    def steps(self, weights: Weights) -> list[Step]:
        raise NotCovered(INFINITE_WIDTH)

    def module(self) -> "nn.Module":
        raise NotCovered(INFINITE_WIDTH)

    def one_step(self, sample: Examples) -> Weights:
        return {"points": sample.flat, "signs": 2 * sample.y - 1}

    def predictor(self, weights: Weights, device: str) -> Predictor:
        """The frozen units exp(w·x) give h(z) = Σ yᵢ exp(‖(z + xᵢ)/2‖²), which overflows any float.

        So the output is ln(its positive part) − ln(its negative part), which has the same sign.
        """
        from scipy.special import logsumexp  # slow to import, and no other model needs it

        points = weights["points"].astype(np.float64)
        positive = weights["signs"] > 0
        own_terms = (points**2).sum(axis=1) / 4

        def log_ratio(z: Array) -> Array:
            exponents = z @ points.T / 2 + own_terms  # ‖z‖²/4 cancels in the ratio
            above = logsumexp(np.where(positive, exponents, -np.inf), axis=1)
            below = logsumexp(np.where(positive, -np.inf, exponents), axis=1)
            return np.asarray(np.clip(above - below, -LARGEST_OUTPUT, LARGEST_OUTPUT))

        def predict(z: Array) -> Array:
            parts = chunks(len(z), rows_at_once(len(points)))
            return np.concatenate([log_ratio(z[rows]) for rows in parts])[:, None]

        return predict
