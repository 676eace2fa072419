"""Estimate the 0-1 error of a stochastic network."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from genbounds.arrays import Array, Examples
from genbounds.errors import GenboundsError
from genbounds.pacbayes.certificate import Estimate
from genbounds.pacbayes.gaussian import Gaussian
from genbounds.pacbayes.sampler import Sampler
from genbounds.pacbayes.stochastic import count_errors
from genbounds.progress import Progress
from genbounds.store.resume import Resume, State
from genbounds.streams import torch_seed

DEFAULT_DRAWS = {"per_example": 500_000, "whole_network": 1000}


@torch.no_grad()
def estimate_error(
    posterior: Gaussian,
    layers: Sequence[str],
    examples: Examples,
    method: str = "per_example",
    draws: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    resume: Resume | None = None,
    label: str = "Monte Carlo",
    stride: int = 1,
) -> Estimate:
    """Makes whole passes, so that every example has the same weight, and at least ``draws``."""
    if method not in DEFAULT_DRAWS or not (draws is None or draws >= 1):
        raise GenboundsError(f"Use the method {' or '.join(DEFAULT_DRAWS)}, and at least one draw.")
    n, draws, resume = len(examples.y), draws or DEFAULT_DRAWS[method], resume or Resume()
    passes = math.ceil(draws / n) if method == "per_example" else draws

    sampler = Sampler(posterior, layers, examples.x, device, stride)
    draw = sampler.per_example if method == "per_example" else sampler.whole_network
    y = torch.as_tensor(examples.y, device=device)
    saved = resume.load("counts")
    done, errors = saved["counts"]["passes_and_errors"].tolist() if saved else (0, 0)

    def state() -> State:
        return {"counts": {"passes_and_errors": np.array([done, errors])}}

    with Progress(label, done, passes, "pass") as progress:
        while done < passes:
            # Consecutive seeds, as torch keeps only 32 bits and hashed ones could collide.
            torch.manual_seed(torch_seed(seed, "monte carlo") + done)
            done, errors = done + 1, errors + int(count_errors(draw(), y))
            progress.finished(done, f"error {errors / (done * n):.4f}")
            resume.save_if_due(state)
    return Estimate(method, n, passes, errors)


@torch.no_grad()
def vote_errors(sampler: Sampler, labels: Array, voters: int, seed: int) -> tuple[float, float]:
    """The mean error of ``voters`` networks for each example, and the error of their vote."""
    torch.manual_seed(seed)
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
