"""Errors of a stochastic network, as its job counted them and as fresh draws do."""

import json
import math
from dataclasses import dataclass

import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.store.hdf5 import Stored
from genbounds.store.posterior import PosteriorFile
from genbounds.verify import formulas
from genbounds.verify.evidence import Evidence
from genbounds.verify.network import Network, count_errors


@dataclass(frozen=True)
class Counts:
    error: float
    draws: int
    histogram: Array | None = None
    """Of the errors in each batch, where a batch shared its draw."""
    filled: float = 1.0
    """The rows that full batches would hold, over those that were scored."""

    def upper(self, nats: float) -> float:
        if self.histogram is None:
            return formulas.upper(self.error, nats / self.draws)
        return min(1.0, self.filled * formulas.betting_upper(self.histogram, nats))

    def lower(self, nats: float) -> float:
        if self.histogram is None:
            return formulas.interval(self.error, nats / self.draws)[0]
        return self.filled * formulas.betting_lower(self.histogram, nats)


def claimed_counts(file: Stored, n: int, is_chain: bool) -> Counts:
    made = json.loads(file.attribute("estimate"))
    passes, scored = made["passes"], made["passes"] * n
    if made["n"] != n:
        raise GenboundsError(f"the Monte Carlo job scored {made['n']} examples, not {n}")
    if made["method"] == "per_example" and not is_chain:
        raise GenboundsError("the examples of a batch shared a draw, and each is counted as one")
    if made["method"] != "per_batch":
        return Counts(
            made["errors"] / scored, scored if made["method"] == "per_example" else passes
        )
    histogram = np.array(made["histogram"])
    batch, draws = len(histogram) - 1, int(histogram.sum())
    if draws != passes * math.ceil(n / batch) or histogram.min() < 0:
        raise GenboundsError(f"{draws} batches of {batch} are not {passes} whole passes")
    return Counts(
        int(histogram @ np.arange(batch + 1)) / scored, draws, histogram, draws * batch / scored
    )


def fresh_counts(
    evidence: Evidence, file: PosteriorFile, predictions: int, rng: np.random.Generator
) -> Counts | None:
    """None if the module could not be recorded."""
    posterior, scored = file.gaussian("posterior"), evidence.scored
    if file.is_chain():
        gaussian = (posterior.mean, posterior.variance, posterior.basis)
        passes = math.ceil(predictions / evidence.n)
        error = Network(*gaussian, file.layers(), file.convolutions()).error(scored, passes, rng)
        return Counts(error, passes * evidence.n)
    if (program := file.program()) is None:
        return None
    from genbounds.verify.program import Machine  # it loads torch

    machine, errors = Machine(program), []
    deviations = {name: np.sqrt(array, dtype=float) for name, array in posterior.variance.items()}
    for _ in range(math.ceil(predictions / machine.rows)):
        batch = scored.take(rng.integers(evidence.n, size=machine.rows))
        drawn = {
            name: np.asarray(mean + deviations[name] * rng.standard_normal(mean.shape))
            for name, mean in posterior.mean.items()
        }
        errors.append(count_errors(machine.logits(evidence.state | drawn, batch.x), batch.y))
    histogram = np.bincount(errors, minlength=machine.rows + 1)
    return Counts(float(np.mean(errors)) / machine.rows, len(errors), histogram)
