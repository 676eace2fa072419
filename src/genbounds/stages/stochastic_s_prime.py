"""The stochastic network's error on S′, over the examples that its certificate counts."""

import json

from genbounds.arrays import Examples
from genbounds.pacbayes.monte_carlo import estimate_error
from genbounds.stages.context import Context, Result
from genbounds.store.examples import load_sample
from genbounds.store.posterior import load_gaussian
from genbounds.streams import torch_seed


def run(context: Context) -> Result:
    file = context.input("posterior")
    if file.attribute("diverged"):
        return Result()
    (x, y), seen = load_sample(context.input, "s_prime"), file.attribute("seen")
    estimate = estimate_error(
        load_gaussian(file, "posterior"),
        json.loads(file.attribute("layers")),
        Examples(x[seen:], y[seen:]),
        draws=context.settings["draws"],
        seed=torch_seed(context.settings["seed"], "s prime"),
        device=context.device,
        label=f"{context.job.label}, S′",
        stride=file.attribute("stride"),
    )
    return Result({}, {"error": estimate.error})
