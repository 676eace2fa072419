"""Estimate the 0-1 error of a stochastic network."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from genbounds.certificates.pac_bayes.module_sampler import ModuleSampler
from genbounds.certificates.pac_bayes.posterior import (
    BatchEstimate,
    Estimate,
    Posterior,
    Scores,
    StochasticModule,
    StochasticNetwork,
)
from genbounds.certificates.pac_bayes.sampler import Sampler
from genbounds.certificates.pac_bayes.settings import (
    DEFAULT_DRAWS,
    MC_BATCH,
    MC_BATCHES,
    Method,
    MonteCarloSettings,
    SPrimeSettings,
)
from genbounds.certificates.pac_bayes.stochastic import count_errors
from genbounds.core.arrays import Array, Examples
from genbounds.core.errors import GenboundsError
from genbounds.core.margins import error_rate, margins
from genbounds.core.progress import Progress
from genbounds.core.runtime import ON_CPU, Runtime, State
from genbounds.core.streams import stream, torch_seed
from genbounds.core.torch_state import seed_torch

MIN_VOTERS, MAX_VOTERS = 15, 101


def sampler_for(
    network: StochasticNetwork | StochasticModule, x: Array, device: str, batch: int = MC_BATCH
) -> Sampler | ModuleSampler:
    if isinstance(network, StochasticModule):
        return ModuleSampler(network, x, device, batch)
    return Sampler(network, x, device)


@torch.no_grad()
def estimate_error(
    network: StochasticNetwork | StochasticModule,
    examples: Examples,
    method: Method = "per_example",
    draws: int | None = None,
    seed: int = 0,
    runtime: Runtime = ON_CPU,
    batch: int = MC_BATCH,
) -> Estimate:
    """Makes whole passes, so that every example has the same weight, and at least ``draws``."""
    if method not in DEFAULT_DRAWS or not (draws is None or draws >= 1):
        raise GenboundsError(f"Use the method {' or '.join(DEFAULT_DRAWS)}, and at least one draw.")
    if isinstance(network, StochasticModule) and method == "per_example":
        return _estimate_by_batches(network, examples, draws or MC_BATCHES, seed, runtime, batch)
    n, draws = len(examples.y), draws or DEFAULT_DRAWS[method]
    passes = math.ceil(draws / n) if method == "per_example" else draws

    sampler = sampler_for(network, examples.x, runtime.device)
    draw = sampler.per_example if method == "per_example" else sampler.whole_network
    y = torch.as_tensor(examples.y, device=runtime.device)
    saved = runtime.resume.load()
    done, errors = saved["counts"]["passes_and_errors"].tolist() if saved else (0, 0)

    def state() -> State:
        return {"counts": {"passes_and_errors": np.array([done, errors])}}

    with Progress(f"{runtime.label}, Monte Carlo", done, passes, "pass") as progress:
        while done < passes:
            # Consecutive seeds, as torch keeps only 32 bits and hashed ones could collide.
            seed_torch(torch_seed(seed, "monte carlo") + done)
            done, errors = done + 1, errors + int(count_errors(draw(), y))
            progress.finished(done, f"error {errors / (done * n):.4f}")
            runtime.resume.save_if_due(state)
    return Estimate(method, n, passes, errors)


def _estimate_by_batches(
    network: StochasticModule,
    examples: Examples,
    draws: int,
    seed: int,
    runtime: Runtime,
    batch: int,
) -> BatchEstimate:
    n = len(examples.y)
    batch = math.ceil(n / math.ceil(n / batch))  # so that the last one is nearly full
    passes = math.ceil(draws / math.ceil(n / batch))
    sampler = ModuleSampler(network, examples.x, runtime.device, batch)
    y, saved = torch.as_tensor(examples.y, device=runtime.device), runtime.resume.load()
    done = int(saved["counts"]["passes"]) if saved else 0
    histogram = saved["counts"]["histogram"] if saved else np.zeros(batch + 1, np.int64)

    def errors() -> int:
        return int(histogram @ np.arange(batch + 1))

    def state() -> State:
        return {"counts": {"passes": np.array(done), "histogram": histogram}}

    with Progress(f"{runtime.label}, Monte Carlo", done, passes, "pass") as progress:
        while done < passes:
            seed_torch(torch_seed(seed, "monte carlo") + done)
            # Shuffled, as batches of sorted examples would differ more, which widens the bound.
            order = stream(seed, "monte carlo order", done).permutation(n)
            counts = [count_errors(logits, y[rows]) for rows, logits in sampler.batches(order)]
            histogram += np.bincount(torch.stack(counts).cpu().numpy(), minlength=batch + 1)
            done += 1
            progress.finished(done, f"error {errors() / (done * n):.4f}")
            runtime.resume.save_if_due(state)
    return BatchEstimate("per_batch", n, passes, errors(), batch, histogram.tolist())


@torch.no_grad()
def vote_errors(
    sampler: Sampler | ModuleSampler, labels: Array, voters: int, seed: int
) -> tuple[float, float]:
    """The mean error of ``voters`` networks for each example, and the error of their vote."""
    seed_torch(seed)
    errors, votes = 0, None
    for _ in range(voters):
        logits = sampler.per_example().cpu()
        errors += int(count_errors(logits, torch.as_tensor(labels)))
        scores = functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits
        cast = functional.one_hot(scores.argmax(dim=1), scores.shape[1]).double()
        votes = cast if votes is None else votes + cast
    assert votes is not None
    wrong = int(count_errors(votes, torch.as_tensor(labels)))
    return errors / (voters * len(labels)), wrong / len(labels)


def score_posterior(
    posterior: Posterior,
    sample: Examples,
    test: Examples,
    settings: MonteCarloSettings,
    runtime: Runtime = ON_CPU,
) -> Scores:
    """The errors on the part of the sample that the prior has not seen, and on the test set."""
    network, device = posterior.network, runtime.device
    scored = sample.take(slice(posterior.seen, None))
    seed, test_seed = (
        torch_seed(settings.seed, part, len(sample.y)) for part in ("scored", "test")
    )
    method, batch = settings.method, settings.batch
    estimate = estimate_error(network, scored, method, settings.draws, seed, runtime, batch)
    # An odd number, so that two classes cannot tie.
    voters = min(MAX_VOTERS, max(MIN_VOTERS, estimate.draws // (4 * len(test.y)))) | 1
    on_test, by_vote = vote_errors(
        sampler_for(network, test.x, device, batch), test.y, voters, test_seed
    )
    scores = Scores(estimate, seed, on_test, by_vote, voters)
    if not posterior.seen:
        return scores

    @torch.no_grad()
    def prior_error(examples: Examples) -> float:
        sampler = sampler_for(replace(network, weights=posterior.prior), examples.x, device)
        return error_rate(margins(sampler.mean_network().cpu().numpy(), examples.y))

    return replace(scores, prior_error=prior_error(scored), prior_test_error=prior_error(test))


def error_on_s_prime(
    posterior: Posterior, s_prime: Examples, settings: SPrimeSettings, runtime: Runtime = ON_CPU
) -> float:
    """Over the mirrors of the examples that the certificate counts."""
    scored, seed = s_prime.take(slice(posterior.seen, None)), torch_seed(settings.seed, "s prime")
    by_batches = isinstance(posterior.network, StochasticModule)
    draws = math.ceil(settings.draws / MC_BATCH) if by_batches else settings.draws
    return estimate_error(posterior.network, scored, draws=draws, seed=seed, runtime=runtime).error
