"""Losses and errors of draws from the prior around trained weights and its Gibbs posterior."""

import numpy as np
import torch

from genbounds.errors import NotCovered
from genbounds.margins import error_rate, margins
from genbounds.models.torch_bridge import load, predict
from genbounds.pacbayes.axes import principal_axes, turned, turned_inputs
from genbounds.pacbayes.gibbs import BURN_IN, Chain, GibbsSampler, mobility_along
from genbounds.progress import Progress
from genbounds.stages.context import Context, Result
from genbounds.store.examples import load_sample, load_test_set
from genbounds.store.resume import State
from genbounds.streams import torch_seed
from genbounds.training.losses import bounded_cross_entropy

STEPS_AT_ONCE = 500


def run(context: Context) -> Result:
    settings, checkpoint = context.settings, context.input("checkpoint")
    epoch, chain, bound = settings["epoch"], Chain(**settings["chain"]), settings["loss_bound"]
    known = {"passes": epoch or checkpoint.attribute("epochs"), "tau": chain.tau}
    if checkpoint.attribute("status") == "diverged":
        return Result({}, known)
    weights = checkpoint.group(f"snapshots/{epoch}" if epoch else "final")
    sample, test = load_sample(context.input), load_test_set(context.input("dataset"))
    saved = context.resume.load("chain", "draws", "basis")
    basis = saved["basis"] if saved else {}
    if settings["axes"] == "principal" and not saved:
        first_layer = context.module("model").structure(context.spec("model")).layers[0]
        basis[f"{first_layer}weight"] = principal_axes(sample.x)
    sample, test = turned_inputs(sample, basis), turned_inputs(test, basis)
    module = context.module("model").build(context.spec("model"))
    module = load(module, turned(weights, basis), context.device).eval()
    if any(True for _ in module.buffers()):
        raise NotCovered(
            "The model keeps statistics of the data, as batch norm does, which are not private. "
            "Remove such layers, or remove private_pac_bayes."
        )
    x, y = (torch.tensor(array, device=context.device) for array in sample)

    def batch_loss() -> torch.Tensor:
        rows = torch.randint(len(y), (settings["batch_size"],), device=y.device)
        return bounded_cross_entropy(module(x[rows]), y[rows], bound)

    def loss_and_error() -> tuple[float, float]:
        logits = predict(module, x)
        loss = bounded_cross_entropy(torch.tensor(logits).double(), torch.tensor(sample.y), bound)
        return float(loss), error_rate(margins(logits, sample.y))

    torch.set_flush_denormal(True)  # the gradients of sure examples would slow every product
    mobilities = [
        mobility_along(x) if name in basis else x.new_ones(())
        for name, _ in module.named_parameters()
    ]
    sampler = GibbsSampler(list(module.parameters()), chain, mobilities)
    seed, visited = torch_seed(settings["seed"], "gibbs", known["passes"]), []
    if saved:
        sampler.restore(saved["chain"])
        prior_losses, visited = (saved["draws"][name].tolist() for name in ("prior", "visited"))
    else:
        torch.manual_seed(seed)
        prior_losses = []
        for _ in range(0 if chain.annealing_steps else settings["prior_draws"]):
            sampler.draw_from_prior()
            prior_losses.append(loss_and_error()[0])
        sampler.draw_from_prior()

    def state() -> State:
        draws = {"prior": np.array(prior_losses), "visited": np.array(visited)}
        return {"chain": sampler.state(), "draws": draws, "basis": basis}

    thinning = settings["thinning"]
    first = chain.annealing_steps + (BURN_IN + 1) * thinning
    samples = range(first, first + settings["samples"] * thinning, thinning)
    stops = [*range(STEPS_AT_ONCE, first, STEPS_AT_ONCE), *samples]
    done = sum(stop <= sampler.steps for stop in stops)
    with Progress(f"{context.job.label}, Langevin chain", done, len(stops), "block") as progress:
        for number, stop in enumerate(stops[done:], start=done + 1):
            torch.manual_seed(seed + number)
            sampler.advance(batch_loss, stop - sampler.steps)
            if stop in samples:
                on_test = error_rate(margins(predict(module, test.x), test.y))
                visited.append((*loss_and_error(), on_test))
            progress.finished(number, f"step {stop:,} of {stops[-1]:,}")
            context.resume.save_if_due(state)
    draws = dict(zip(("loss", "error", "test_error"), np.array(visited).T, strict=True))
    if chain.annealing_steps:
        return Result({"draws": draws | {"work": np.array(sampler.work)}}, known)
    return Result({"draws": draws | {"prior_loss": np.array(prior_losses)}}, known)
