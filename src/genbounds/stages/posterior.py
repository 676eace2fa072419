"""Fit the posterior of one run. Of the sample, it uses the part that the prior has not seen."""

from genbounds.arrays import Examples
from genbounds.errors import NotCovered
from genbounds.models.dense import dense_weights
from genbounds.pacbayes.fitting import Schedule, fit_posterior
from genbounds.stages.context import Context, Result
from genbounds.store.examples import load_sample
from genbounds.store.posterior import gaussian_groups


def run(context: Context) -> Result:
    settings, start = context.settings, context.input("start")
    structure = context.module("model").structure(context.spec("model"))
    if structure.uncovered:
        raise NotCovered(
            "pac_bayes covers dense ReLU networks and the model cnn, and here "
            f"{structure.uncovered}. Remove pac_bayes from this study, or change the model."
        )
    seen, layers = settings["seen"], list(structure.layers)
    if start.attribute("status") == "diverged":
        return Result({}, {"diverged": True, "seen": seen})
    trained = dense_weights(start.group("final"), layers)
    x, y = load_sample(context.input)
    schedule = Schedule(**settings["schedule"])
    posterior, prior, curve = fit_posterior(
        trained,
        trained if seen else start.group("initial"),
        layers,
        Examples(x[seen:], y[seen:]),
        schedule,
        settings["seed"],
        context.device,
        context.resume,
        f"{context.job.label}, posterior",
        structure.stride,
    )
    return Result(
        {"posterior": gaussian_groups(posterior), "prior": gaussian_groups(prior), "curve": curve},
        {
            "diverged": False,
            "seen": seen,
            "layers": layers,
            "stride": structure.stride,
            "shared_variance": schedule.shared_variance,
        },
    )
