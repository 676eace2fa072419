"""Errors of a stochastic network, as its job counted them and as fresh draws do."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genbounds.core.arrays import Array, Weights
from genbounds.core.errors import GenboundsError
from genbounds.store.hdf5 import Stored
from genbounds.verify import formulas
from genbounds.verify.evidence import Evidence
from genbounds.verify.moments import Drawn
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


def fresh_draws(
    evidence: Evidence, posterior: Gaussian, predictions: int, rng: np.random.Generator
) -> Iterator[Drawn]:
    """A chain is drawn for each row, and any other module for each batch of random rows."""
    file, scored, rows = evidence.file, evidence.scored, len(evidence.scored.y)

    def losses(batch: Array, logits: Array) -> Array:
        return evidence.risk.losses(evidence.checked(logits), scored.y[batch])

    if file.is_chain():
        network = Network(*posterior, file.prefixes(), file.convolutions())
        for batch, logits in network.draws(scored, math.ceil(predictions / rows), rng):
            yield batch, losses(batch, logits), False
        return
    from genbounds.verify.program import Machine  # It loads torch.

    program = file.program()
    assert program is not None
    machine, networks = Machine(program), drawn_networks(evidence.state, posterior, rng)
    for _ in range(math.ceil(predictions / machine.rows)):
        batch = rng.integers(rows, size=machine.rows)
        yield batch, losses(batch, machine.logits(next(networks), scored.take(batch).x)), True


def drawn_networks(
    state: Weights, posterior: Gaussian, rng: np.random.Generator
) -> Iterator[Weights]:
    deviations = {name: np.sqrt(array, dtype=float) for name, array in posterior.variance.items()}
    while True:
        yield state | {
            name: np.asarray(mean + deviations[name] * rng.standard_normal(mean.shape))
            for name, mean in posterior.mean.items()
        }


def counts_of(drawn: Iterable[Drawn]) -> Counts:
    found = [(int(losses.sum()), len(rows), is_shared) for rows, losses, is_shared in drawn]
    errors, sizes, shared = np.array(found).T
    error = float(errors.sum() / sizes.sum())
    if not shared.any():
        return Counts(error, int(sizes.sum()))
    return Counts(error, len(errors), np.bincount(errors, minlength=sizes[0] + 1))
