"""Estimate the risk of a stochastic network."""

import math
from dataclasses import replace

import numpy as np
import torch

from genbounds.core.arrays import Array, Examples
from genbounds.core.progress import Progress
from genbounds.core.runtime import ON_CPU, Runtime, State
from genbounds.core.streams import stream, torch_seed
from genbounds.core.torch_state import seed_torch
from genbounds.methods.pac_bayes.method import (
    DEFAULT_DRAWS,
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
from genbounds.task.risks import ERROR, Risk
from genbounds.task.task import Task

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
    method: Sampling = "per_example",
    draws: int | None = None,
    seed: int = 0,
    runtime: Runtime = ON_CPU,
    batch: int = MC_BATCH,
    risk: Risk = ERROR,
) -> Estimate:
    """Draw at least ``draws`` networks, in whole passes so that all examples weigh the same.

    A draw is shared by one example, by a batch or by the whole pass. The loop counts how many
    draws made how many errors.
    """
    n, by_batches = (
        len(examples.y),
        isinstance(network, StochasticModule) and method == "per_example",
    )
    if by_batches:
        size = math.ceil(n / math.ceil(n / batch))  # The last batch is then nearly full.
    else:
        size = 1 if method == "per_example" else n
    draws = draws or (MC_BATCHES if by_batches else DEFAULT_DRAWS[method])
    passes = math.ceil(draws / math.ceil(n / size))
    sampler = sampler_for(network, examples.x, runtime.device, size)
    saved = (runtime.resume.load() or {}).get("draws")
    done = int(saved["passes"]) if saved else 0
    histogram = saved["histogram"] if saved else np.zeros(size + 1, np.int64)

    def errors() -> int:
        return int(histogram @ np.arange(size + 1))

    def state() -> State:
        return {"draws": {"passes": np.array(done), "histogram": histogram}}

    with Progress(f"{runtime.label}, Monte Carlo", done, passes, "pass") as progress:
        while done < passes:
            # The seeds are consecutive, as torch keeps only 32 bits and hashed ones could collide.
            seed_torch(torch_seed(seed, "monte carlo") + done)
            if isinstance(sampler, ModuleSampler) and by_batches:
                # Batches of sorted examples would differ more, which would widen the bound.
                order = stream(seed, "monte carlo order", done).permutation(n)
                logits, y = sampler.per_example(order), examples.y[order]
            else:
                draw = sampler.per_example if method == "per_example" else sampler.whole_network
                logits, y = draw(), examples.y
            wrong = risk.errors(logits.cpu().numpy(), y)
            by_draw = np.add.reduceat(wrong, np.arange(0, n, size), dtype=np.int64)
            histogram += np.bincount(by_draw, minlength=size + 1)
            done += 1
            progress.finished(done, f"error {errors() / (done * n):.4f}")
            runtime.resume.save_if_due(state)
    if by_batches:
        return BatchEstimate("per_batch", n, passes, errors(), size, histogram.tolist())
    return Estimate(method, n, passes, errors())


@torch.no_grad()
def vote_errors(
    sampler: Sampler | ModuleSampler, y: Array, voters: int, seed: int, risk: Risk = ERROR
) -> tuple[float, float]:
    """Return the mean risk of ``voters`` networks for each example, and the risk of their vote."""
    seed_torch(seed)
    errors, votes = 0, np.zeros(())
    for _ in range(voters):
        logits = sampler.per_example().cpu().numpy()
        errors += int(risk.errors(logits, y).sum())
        scores = np.pad(logits, [(0, 0), (1, 0)]) if logits.shape[1] == 1 else logits
        votes = votes + (scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1]))
    return errors / (voters * len(y)), risk.mean(votes, y)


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
    scores = Scores(estimate_error(network, scored, *sampling, risk), seed)
    if not len(test.y):
        return scores
    # The voters are an odd number, so that two classes cannot tie.
    voters = min(MAX_VOTERS, max(MIN_VOTERS, scores.estimate.draws // (4 * len(test.y)))) | 1
    sampler = sampler_for(network, test.x, runtime.device, method.mc_batch)
    on_test, by_vote = vote_errors(sampler, test.y, voters, test_seed, risk)
    scores = replace(scores, test_error=on_test, vote_test_error=by_vote, voters=voters)

    @torch.no_grad()
    def prior_error(examples: Examples) -> float | None:
        if not fit.seen:
            return None
        sampler = sampler_for(replace(network, weights=fit.prior), examples.x, runtime.device)
        return risk.mean(sampler.mean_network().cpu().numpy(), examples.y)

    return replace(scores, prior_error=prior_error(scored), prior_test_error=prior_error(test))


def error_on_s_prime(
    fit: Posterior, s_prime: Examples, seed: int, draws: int, runtime: Runtime = ON_CPU
) -> float:
    """Score the mirrors of the examples that the certificate counts."""
    scored, seed = s_prime.take(slice(fit.seen, None)), torch_seed(seed, "s prime")
    draws = math.ceil(draws / MC_BATCH) if isinstance(fit.network, StochasticModule) else draws
    return estimate_error(fit.network, scored, draws=draws, seed=seed, runtime=runtime).error
