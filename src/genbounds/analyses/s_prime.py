"""The set S′, on which uniform convergence fails."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from genbounds.analyses.base import Analysis
from genbounds.config.base import Count
from genbounds.config.data import Hyperspheres, Synthetic

if TYPE_CHECKING:
    from genbounds.plan.jobs import Job
    from genbounds.plan.run import Run

STOCHASTIC_DRAWS = 50_000


class SPrime(Analysis):
    """The error on S′, in `s_prime.csv`. For synthetic data. With `pac_bayes`, the
    stochastic network is scored too."""

    tables = ("s_prime",)

    slices: bool = True
    """On hyperspheres, draw the decision boundary of the largest size's first seed."""
    slice_resolution: Annotated[Count, Field(ge=8, le=1000)] = 96
    """Grid points along each side of a slice."""

    def jobs(self, run: "Run") -> list["Job"]:
        if not isinstance(run.study.data, Synthetic):
            raise run.refusal(
                "analyses.s_prime",
                f"S′ needs a symmetry of the distribution, and none is known for "
                f"{run.study.data.name}. Remove s_prime, or use synthetic data.",
            )
        cost = run.sampling_cost(run.m)
        s_prime = run.add("s_prime", {}, {"sample": run.sample}, cost, uses=["data"])
        inputs = {"s_prime": s_prime, "checkpoint": run.checkpoint, "measured": run.measured}
        if pac_bayes := run.study.analyses.pac_bayes:
            stages = pac_bayes.stages(run)
            drawn = {"s_prime": s_prime, "posterior": stages["posterior"]}
            cost = run.scoring_cost(8 * max(run.m, STOCHASTIC_DRAWS))
            draws = {"seed": run.seed, "draws": STOCHASTIC_DRAWS}
            inputs["stochastic"] = run.add("stochastic_s_prime", draws, drawn, cost)
            inputs["certified"] = stages["certified"]
        jobs = [run.add("score_s_prime", {}, inputs, run.scoring_cost(run.m), uses=["model"])]
        if self._sliced(run) and (run.m, run.seed) == (run.study.sizes[-1], run.study.seeds[0]):
            settings = {"resolution": self.slice_resolution}
            inputs = {"sample": run.sample, "dataset": run.dataset, "checkpoint": run.checkpoint}
            cost = run.scoring_cost(6 * self.slice_resolution**2)
            jobs.append(run.add("slices", settings, inputs, cost, uses=["data", "model"]))
        return jobs

    def figures(self, run: "Run") -> list[str]:
        stochastic = ["stochastic_s_prime"] * bool(run.study.analyses.pac_bayes)
        return [
            "s_prime",
            *stochastic,
            *["s_prime_map"] * run.swept,
            *["slices"] * self._sliced(run),
        ]

    def _sliced(self, run: "Run") -> bool:
        return self.slices and isinstance(run.study.data, Hyperspheres)
