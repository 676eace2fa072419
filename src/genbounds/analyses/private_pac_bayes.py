"""Estimated PAC-Bayes bounds for a differentially private prior."""

import math
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from genbounds.analyses.base import Analysis
from genbounds.config.base import Count, OpenShare, Positive
from genbounds.config.train import BelowOne, EntropySgld
from genbounds.pacbayes.axes import MOST_INPUTS
from genbounds.pacbayes.privacy import privacy_level

if TYPE_CHECKING:
    from genbounds.plan.jobs import Job
    from genbounds.plan.run import Run

KEY = "analyses.private_pac_bayes"


class PrivatePacBayes(Analysis):
    """Bounds for the Gibbs posterior around Entropy-SGLD's weights. They are not rigorous."""

    tables = ("certificates",)

    delta: OpenShare = 0.05
    """The failure probability of each theorem."""
    samples: Annotated[Count, Field(ge=4)] = 16
    """Networks from the Langevin chain, each scored on the whole training set."""
    tau: Positive | None = None
    """The posterior's inverse temperature. By default that of training. It costs no privacy."""
    loss_bound: Annotated[Positive, Field(ge=1, le=30)] | None = None
    """Of the posterior's loss. By default that of training."""
    annealing_steps: Count | None = None
    """Reach `tau` slowly, and take the KL from the work done. A large `tau` needs this."""
    prior_draws: Annotated[Count, Field(ge=4)] = 16
    """Networks from the prior, for the KL where there is no annealing."""
    step_size: Positive = 0.01
    """Of the chain."""
    momentum: BelowOne = 0.0
    """The share of its velocity that the chain keeps in a step."""
    axes: Literal["weights", "principal"] = "weights"
    """With `principal`, an `mlp`'s first layer takes longer steps where its inputs vary less."""
    thinning: Count = 100
    """Steps between samples. Five times as many come before the first."""

    def jobs(self, run: "Run") -> list["Job"]:
        train = self._private_training(run)
        tau = train.inverse_temperature(run.m)
        chain = self.model_dump(include={"step_size", "momentum"})
        chain |= {"tau": self.tau or tau, "deviation": 1 / math.sqrt(tau * train.gamma)}
        chain["annealing_steps"] = self.annealing_steps or 0
        common = self.model_dump(include={"samples", "prior_draws", "thinning", "axes"})
        common |= {"chain": chain, "seed": run.seed, "batch_size": train.batch_size}
        common["loss_bound"] = self.loss_bound or train.loss_bound
        claim = {"delta": self.delta, "classes": run.shape.classes, "m": run.m}
        claim["epsilon"] = privacy_level(train.beta, train.loss_bound, tau, run.m)
        inputs = {"checkpoint": run.checkpoint, "sample": run.sample, "dataset": run.dataset}
        steps = chain["annealing_steps"] + (self.samples + 6) * self.thinning
        cost = run.scoring_cost(
            (self.samples + self.prior_draws) * run.m + 4 * steps * train.batch_size
        )
        jobs = []
        for epoch in [*train.snapshot_epochs(), None]:
            gibbs = run.add("gibbs", common | {"epoch": epoch}, inputs, cost, uses=["model"])
            jobs.append(run.add("private_bound", claim, {"gibbs": gibbs}))
        return jobs

    def _private_training(self, run: "Run") -> EntropySgld:
        train = run.study.train
        run.require_independent(KEY)
        if not isinstance(train, EntropySgld):
            raise run.refusal(
                KEY,
                f"weights from {train.optimizer} are not differentially private, so they are no "
                "valid prior for the data they were trained on. Use the optimizer entropy_sgld, "
                "or pac_bayes with prior: split.",
            )
        if train.loss != "bounded_ce":
            message = f"{train.loss} is unbounded, so no privacy level follows. Use bounded_ce."
            raise run.refusal("train.loss", message)
        if train.stop.epochs is None:
            message = "stopping at a margin or a loss looks at the data, which is not private."
            raise run.refusal("train.stop", f"{message} Stop after a number of epochs.")
        if self.axes == "principal" and (
            run.study.model.name != "mlp" or run.shape.inputs > MOST_INPUTS
        ):
            message = f"principal is for an mlp with at most {MOST_INPUTS:,} inputs. Remove it."
            raise run.refusal(f"{KEY}.axes", message)
        return train

    def figures(self, run: "Run") -> list[str]:
        return ["certificates"]
