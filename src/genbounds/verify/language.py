"""Run a recorded language model: the softmax, a look for later tokens, and any subsample."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from genbounds.core.arrays import Array, Weights, chunks
from genbounds.core.errors import GenboundsError
from genbounds.verify.evidence import Evidence
from genbounds.verify.formulas import STAKES
from genbounds.verify.moments import Claimed, Moments
from genbounds.verify.units import TokenUnits

CUTS, FEWEST_DRAWS = 4, 500


class LanguageModel:
    def __init__(self, evidence: Evidence, weights: Weights) -> None:
        """Refuse a model that looks ahead under these weights."""
        from genbounds.verify.program import Machine  # It loads torch.

        program = evidence.file.program()
        assert program is not None
        assert isinstance(evidence.units, TokenUnits)
        self._machine = Machine(program)
        self._x, self._units = evidence.scored.x, evidence.units
        self._check_causal(weights, np.random.default_rng())

    def _log_probabilities(self, weights: Weights, x: Array) -> Any:
        logits = self._machine.batch(weights, x)
        if logits.shape != (*x.shape, self._units.risk.vocabulary):
            raise GenboundsError("its model does not give a logit for each token of its vocabulary")
        return logits.log_softmax(dim=2)

    def _check_causal(self, weights: Weights, rng: np.random.Generator) -> None:
        for _ in range(CUTS):
            x, other = self._x[rng.integers(len(self._x), size=(2, self._machine.rows))]
            cuts = rng.integers(1, (x >= 0).sum(axis=1))
            is_past = np.arange(x.shape[1]) < cuts[:, None]
            both = x, np.where(is_past, x, other[::-1])
            own, changed = (self._log_probabilities(weights, k).numpy()[is_past] for k in both)
            if not np.allclose(own, changed, rtol=1e-4, atol=1e-3, equal_nan=True):
                raise GenboundsError(
                    "its model looks ahead: later tokens change earlier predictions"
                )

    def scores(self, weights: Weights, rows: Array) -> Array:
        """Return the log-probability of each token of these rows but the first."""
        found = []
        for x in (self._x[rows[part]] for part in chunks(len(rows), self._machine.rows)):
            each = self._log_probabilities(weights, x).numpy()[:, :-1]
            found.append(np.take_along_axis(each, x[:, 1:, None].clip(0).astype(int), 2)[..., 0])
        return np.vstack(found)

    def terms(self, weights: Weights, uniforms: Array) -> Array:
        """Draw a row for each uniform number. Return its loss, and its term at each stake."""
        units = self._units
        rows = np.digitize(uniforms * units.weights.sum(), np.cumsum(units.weights)[:-1])
        losses = units.risk.losses(self.scores(weights, rows), units.y[rows])
        if units.name == "document":
            losses = np.broadcast_to(units.by_row(losses, rows)[:, None], losses.shape)
        staked = (np.log(1 - c * losses) / math.log(1 - c) for c in STAKES)
        return np.column_stack([units.by_row(k, rows) for k in (losses, *staked)])


def claimed_subsample(made: Mapping[str, Any]) -> Claimed:
    sums, squares, draws = (
        np.array(made["sums"], float),
        np.array(made["squares"], float),
        made["draws"],
    )
    is_possible = sums.shape == squares.shape == STAKES.shape and min(draws, made["batch"]) > 0
    if not (is_possible and ((sums**2 / draws <= squares + 1e-9) & (squares <= sums + 1e-9)).all()):
        raise GenboundsError("no numbers in [0, 1] have its subsample's sums and squares")
    ones = np.ones(len(STAKES))
    return Claimed(sums, squares, draws, ones, np.array([made["error"]]), ones, 1.0)


def moments_of(terms: Array) -> Moments:
    return Moments(terms.sum(axis=0), (terms**2).sum(axis=0), len(terms), np.ones(terms.shape[1]))


def fresh_moments(
    evidence: Evidence, networks: Iterator[Weights], predictions: int, rng: np.random.Generator
) -> tuple[Moments, Moments]:
    """Draw as the job did. Return the moments of the draws, and those of their squares."""
    batch = json.loads(evidence.estimate.attribute("estimate"))["batch"]
    model, tokens = LanguageModel(evidence, next(networks)), batch * evidence.scored.y.shape[1]
    draws = range(max(FEWEST_DRAWS, predictions // tokens))
    terms = np.array([model.terms(next(networks), rng.random(batch)).mean(0)[1:] for _ in draws])
    return moments_of(terms), moments_of(terms**2)
