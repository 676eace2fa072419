"""Errors of a stochastic network, as its job counted them and as fresh draws do."""

import json
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genbounds.core.arrays import Array, Weights
from genbounds.core.errors import GenboundsError
from genbounds.store.hdf5 import Stored
from genbounds.verify import formulas
from genbounds.verify.evidence import Evidence
from genbounds.verify.network import Network


class Gaussian(NamedTuple):
    mean: Weights
    variance: Weights
    basis: Weights


def stored_gaussian(file: Stored, name: str) -> Gaussian:
    basis = file.group(f"{name}/basis") if f"{name}/basis" in file else {}
    return Gaussian(file.group(f"{name}/mean"), file.group(f"{name}/variance"), basis)


@dataclass(frozen=True)
class Counts:
    error: float
    draws: int
    histogram: Array | None = None
    """Where a batch shared its draw, this counts the batches by their number of errors."""
    filled: float = 1.0
    """Full batches would hold this many times the rows that were scored."""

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
    evidence: Evidence, posterior: Gaussian, predictions: int, rng: np.random.Generator
) -> Counts | None:
    """Draw afresh, unless the module could not be recorded."""
    file, scored, risk = evidence.file, evidence.scored, evidence.risk
    if file.is_chain():
        passes = math.ceil(predictions / evidence.n)
        error = Network(*posterior, file.prefixes(), file.convolutions()).error(
            scored, passes, rng, risk
        )
        return Counts(error, passes * evidence.n)
    if (program := file.program()) is None:
        return None
    from genbounds.verify.program import Machine  # It loads torch.

    machine, errors = Machine(program), []
    deviations = {name: np.sqrt(array, dtype=float) for name, array in posterior.variance.items()}
    for _ in range(math.ceil(predictions / machine.rows)):
        batch = scored.take(rng.integers(evidence.n, size=machine.rows))
        drawn = {
            name: np.asarray(mean + deviations[name] * rng.standard_normal(mean.shape))
            for name, mean in posterior.mean.items()
        }
        errors.append(risk.count(machine.logits(evidence.state | drawn, batch.x), batch.y))
    histogram = np.bincount(errors, minlength=machine.rows + 1)
    return Counts(float(np.mean(errors)) / machine.rows, len(errors), histogram)
