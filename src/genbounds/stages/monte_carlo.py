"""The stochastic network's error on the scored examples, and on the test set."""

import json
from dataclasses import asdict

from genbounds.arrays import Array, Examples
from genbounds.margins import error_rate, margins
from genbounds.pacbayes.gaussian import Gaussian
from genbounds.pacbayes.monte_carlo import estimate_error, vote_errors
from genbounds.pacbayes.sampler import Sampler
from genbounds.stages.context import Context, Result
from genbounds.store.examples import load_sample, load_test_set
from genbounds.store.posterior import load_gaussian
from genbounds.streams import torch_seed

FEWEST_VOTERS, MOST_VOTERS = 15, 101


def run(context: Context) -> Result:
    settings, file = context.settings, context.input("posterior")
    if file.attribute("diverged"):
        return Result()
    posterior, layers = load_gaussian(file, "posterior"), json.loads(file.attribute("layers"))
    (x, y), seen, stride = load_sample(context.input), settings["seen"], file.attribute("stride")
    scored, test = Examples(x[seen:], y[seen:]), load_test_set(context.input("dataset"))
    estimate = estimate_error(
        posterior,
        layers,
        scored,
        settings["method"],
        settings["draws"],
        torch_seed(settings["seed"], "scored", len(y)),
        context.device,
        context.resume,
        f"{context.job.label}, Monte Carlo",
        stride,
    )

    def sampler(gaussian: Gaussian, x: Array) -> Sampler:
        return Sampler(gaussian, layers, x, context.device, stride)

    # An odd number, so that two classes cannot tie.
    voters = min(MOST_VOTERS, max(FEWEST_VOTERS, estimate.draws // (4 * len(test.y)))) | 1
    seed = torch_seed(settings["seed"], "test", len(y))
    on_test, by_vote = vote_errors(sampler(posterior, test.x), test.y, voters, seed)
    found = {"estimate": asdict(estimate), "test_error": on_test}
    found |= {"vote_test_error": by_vote, "voters": voters}
    if seen:
        prior = load_gaussian(file, "prior")
        for name, (x, y) in {"prior_error": scored, "prior_test_error": test}.items():
            found[name] = error_rate(margins(sampler(prior, x).mean_network().cpu().numpy(), y))
    return Result({}, found)
