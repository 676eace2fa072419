"""Estimate the risk of a stochastic network."""

import math
from dataclasses import replace

import numpy as np
import torch

from genbounds.certificates.rescoring import check_fitted_causal
from genbounds.certificates.subsample import Subsample, drawn_rows, terms_of
from genbounds.core.arrays import Array, Examples
from genbounds.core.progress import Progress
from genbounds.core.runtime import ON_CPU, Runtime, State
from genbounds.core.streams import stream, torch_seed
from genbounds.core.torch_state import seed_torch
from genbounds.methods.pac_bayes.method import (
    DEFAULT_DRAWS,
    LANGUAGE_DRAWS,
    MC_BATCH,
    MC_BATCHES,
    PacBayes,
    Sampling,
)
from genbounds.methods.pac_bayes.module_sampler import ModuleSampler
from genbounds.methods.pac_bayes.posterior import (
    BatchEstimate,
    Estimate,
    Posterior,
    Scores,
    StochasticModule,
    StochasticNetwork,
)
from genbounds.methods.pac_bayes.sampler import Sampler
from genbounds.methods.pac_bayes.weighted import Tally, WeightedEstimate
from genbounds.networks.network import Network
from genbounds.task.risk import two_columns
from genbounds.task.risks import ERROR, Risk
from genbounds.task.task import Task
from genbounds.task.units import TextUnits, Units, mean_of_known

MIN_VOTERS, MAX_VOTERS, FEW_VOTERS = 15, 101, 3
DRAWS_AT_ONCE = 20


def sampler_for(
    network: StochasticNetwork | StochasticModule,
    x: Array,
    device: str,
    batch: int = MC_BATCH,
    passes: int = 1,
) -> Sampler | ModuleSampler:
    if isinstance(network, StochasticModule):
        return ModuleSampler(network, x, device, batch, passes)
    return Sampler(network, x, device)


class _Histogram:
    """It counts how many draws made how many errors."""

    def __init__(self, units: Units, batch: int, saved: dict[str, Array] | None) -> None:
        self._rows, self._batch = len(units.y), batch
        self.arrays = {"histogram": saved["histogram"] if saved else np.zeros(batch + 1, np.int64)}

    def add(self, losses: Array, order: Array) -> None:
        by_draw = np.add.reduceat(
            losses == 1, np.arange(0, len(order), self._batch), dtype=np.int64
        )
        self.arrays["histogram"] += np.bincount(by_draw, minlength=self._batch + 1)

    @property
    def errors(self) -> int:
        return int(self.arrays["histogram"] @ np.arange(self._batch + 1))

    def means(self, passes: int) -> list[float | None]:
        return [self.errors / (passes * self._rows)]


@torch.no_grad()
def estimate_error(
    network: StochasticNetwork | StochasticModule,
    examples: Examples,
    method: Sampling = "per_example",
    draws: int | None = None,
    seed: int = 0,
    runtime: Runtime = ON_CPU,
    batch: int = MC_BATCH,
    risk: Risk = ERROR,
) -> Estimate | WeightedEstimate:
    """Draw at least ``draws`` networks, in whole passes so that all examples weigh the same.

    A draw is shared by one example, by a batch or by the whole pass.
    """
    n, units = len(examples.y), Units.of(risk, examples)
    by_batches = isinstance(network, StochasticModule) and method == "per_example"
    if by_batches:
        size = math.ceil(n / math.ceil(n / batch))  # The last batch is then nearly full.
    else:
        size = 1 if method == "per_example" else n
    draws = draws or (MC_BATCHES if by_batches else DEFAULT_DRAWS[method])
    passes = math.ceil(draws / math.ceil(n / size))
    sampler = sampler_for(network, examples.x, runtime.device, size, passes)
    saved = (runtime.resume.load() or {}).get("draws")
    done, order = int(saved["passes"]) if saved else 0, np.arange(n)
    tally = _Histogram(units, size, saved) if units.is_plain else Tally(units, size, saved)

    def state() -> State:
        return {"draws": {"passes": np.array(done), **tally.arrays}}

    with Progress(f"{runtime.label}, Monte Carlo", done, passes, "pass") as progress:
        while done < passes:
            # The seeds are consecutive, as torch keeps only 32 bits and hashed ones could collide.
            seed_torch(torch_seed(seed, "monte carlo") + done)
            if isinstance(sampler, ModuleSampler) and by_batches:
                # Batches of sorted examples would differ more, which would widen the bound.
                order = stream(seed, "monte carlo order", done).permutation(n)
                logits = sampler.per_example(order)
            else:
                logits = (
                    sampler.per_example if method == "per_example" else sampler.whole_network
                )()
            tally.add(risk.losses(logits.cpu().numpy(), examples.y[order]), order)
            done += 1
            progress.finished(done, f"error {mean_of_known(tally.means(done)) or 0:.4f}")
            runtime.resume.save_if_due(state)
    name = "per_batch" if by_batches else method
    if isinstance(tally, Tally):
        sums, squares = tally.arrays["moments"].tolist()
        return WeightedEstimate(name, n, passes, size, tally.means(passes), sums, squares)
    if by_batches:
        return BatchEstimate(
            name, n, passes, tally.errors, size, tally.arrays["histogram"].tolist()
        )
    return Estimate(name, n, passes, tally.errors)


@torch.no_grad()
def estimate_on_drawn_rows(
    method: PacBayes,
    network: StochasticModule,
    x: Array,
    units: TextUnits,
    seed: int,
    runtime: Runtime,
) -> Subsample:
    """A pass over a corpus would take too long, so each network scores rows of its own drawing."""
    draws, batch = method.mc_draws or LANGUAGE_DRAWS, method.mc_batch
    assert network.architecture is not None
    check_fitted_causal(
        Network(network.architecture, network.prior_state | network.weights.mean), x
    )
    sampler, saved = ModuleSampler(network, x, runtime.device, batch), runtime.resume.load()
    terms = [*saved["draws"]["terms"]] if saved else []
    with Progress(f"{runtime.label}, Monte Carlo", len(terms), draws, "draw") as progress:
        while (done := len(terms)) < draws:
            seed_torch(torch_seed(seed, "monte carlo") + done)
            count = min(DRAWS_AT_ONCE, draws - done)
            rows = drawn_rows(units, count * batch, stream(seed, "subsample", done))
            found = terms_of(units, rows, sampler.per_example(rows).cpu().numpy())
            terms.extend(found.reshape(count, batch, -1).mean(axis=1))
            progress.finished(len(terms), f"of {draws:,}")
            runtime.resume.save_if_due(lambda: {"draws": {"terms": np.array(terms)}})
    return Subsample.of(np.array(terms), batch)


@torch.no_grad()
def vote_errors(
    sampler: Sampler | ModuleSampler, units: Units, voters: int, seed: int
) -> tuple[list[float | None], float | None]:
    """Return each stratum's mean loss under ``voters`` networks, and the error of their vote."""
    seed_torch(seed)
    losses, votes, risk = np.zeros(units.y.shape), np.zeros(()), units.risk
    for _ in range(voters):
        logits = sampler.per_example().cpu().numpy()
        losses += risk.losses(logits, units.y)
        scores = two_columns(logits)
        votes = votes + (scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1]))
    by_vote = units.mean(risk.losses(votes, units.y)) if risk == ERROR else None
    if units.is_plain:
        return [float(losses.sum()) / (voters * len(losses))], by_vote
    return units.means(losses / voters), by_vote


def score_posterior(method: PacBayes, fit: Posterior, task: Task, runtime: Runtime) -> Scores:
    """Score the examples that the prior has not seen, and any test set.

    The task's auxiliary, if it has one, is the seed of the estimate's draws.
    """
    network, scored, test, risk = fit.network, task.unseen, task.test, task.risk
    seed, test_seed = (
        torch_seed(task.seed, part, len(task.train.y)) for part in ("scored", "test")
    )
    seed = seed if task.auxiliary is None else task.auxiliary
    sampling = (method.monte_carlo, method.mc_draws, seed, runtime, method.mc_batch)
    if isinstance(units := Units.of(risk, scored), TextUnits):
        assert isinstance(network, StochasticModule)
        scores = Scores(
            estimate_on_drawn_rows(method, network, scored.x, units, seed, runtime), seed
        )
    else:
        scores = Scores(estimate_error(network, scored, *sampling, risk), seed)
    if not len(test.y):
        return scores
    # The voters are an odd number, so that two classes cannot tie.
    voters = min(MAX_VOTERS, max(MIN_VOTERS, scores.estimate.draws // (4 * len(test.y)))) | 1
    if fit.is_costly():
        voters = FEW_VOTERS
    sampler, units = (
        sampler_for(network, test.x, runtime.device, method.mc_batch, voters),
        Units.of(risk, test),
    )
    means, by_vote = vote_errors(sampler, units, voters, test_seed)
    scores = replace(
        scores, test_error=mean_of_known(means), vote_test_error=by_vote, voters=voters
    )
    scores = scores if units.is_plain else replace(scores, test_means=means)
    if not fit.seen:
        return scores

    @torch.no_grad()
    def prior_losses(examples: Examples) -> Array:
        sampler = sampler_for(replace(network, weights=fit.prior), examples.x, runtime.device)
        return risk.losses(sampler.mean_network().cpu().numpy(), examples.y)

    losses, means = prior_losses(scored), units.means(prior_losses(test))
    if units.is_plain:
        return replace(scores, prior_error=float(losses.mean()), prior_test_error=means[0])
    return replace(scores, prior_losses=losses, prior_test_means=means)


def error_on_s_prime(
    fit: Posterior, s_prime: Examples, seed: int, draws: int, runtime: Runtime = ON_CPU
) -> float:
    """Score the mirrors of the examples that the certificate counts."""
    scored, seed = s_prime.take(slice(fit.seen, None)), torch_seed(seed, "s prime")
    draws = math.ceil(draws / MC_BATCH) if isinstance(fit.network, StochasticModule) else draws
    return estimate_error(fit.network, scored, draws=draws, seed=seed, runtime=runtime).error
