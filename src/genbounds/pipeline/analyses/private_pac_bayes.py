"""Estimated PAC-Bayes bounds for a differentially private prior."""

import math
from typing import Annotated, Literal

from pydantic import Field

from genbounds.certificates.pac_bayes.settings import MAX_PRINCIPAL_INPUTS
from genbounds.certificates.private.bounds import privacy_level
from genbounds.certificates.private.settings import Chain, GibbsSettings, PrivateClaim
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.analyses.certificates import CERTIFICATES, CERTIFICATES_FIGURE
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.pipeline.settings.base import Count, OpenShare, Positive
from genbounds.pipeline.settings.model import Mlp
from genbounds.pipeline.settings.train import BelowOne, EntropySgld
from genbounds.report.declarations import Figure

KEY = "analyses.private_pac_bayes"
PRIVACY_FIGURE = Figure(
    "privacy",
    "What privacy costs",
    "certificates",
    position=15,
    drawn_by="noise:privacy",
    main=True,
)


class PrivatePacBayes(Analysis):
    """Bounds for the Gibbs posterior around Entropy-SGLD's weights. They are not rigorous."""

    key = "private_pac_bayes"
    tables = (CERTIFICATES,)
    figures = (CERTIFICATES_FIGURE, PRIVACY_FIGURE)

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

    def figures_for(self, run: Run) -> list[Figure]:
        return [*self.figures] if "train.tau" in run.context.swept else [CERTIFICATES_FIGURE]

    def jobs(self, run: Run) -> list[Job]:
        train = self._private_training(run)
        tau = train.inverse_temperature(run.m)
        chain = Chain(
            tau=self.tau or tau,
            deviation=1 / math.sqrt(tau * train.gamma),
            step_size=self.step_size,
            momentum=self.momentum,
            annealing_steps=self.annealing_steps or 0,
        )
        epsilon = privacy_level(train.beta, train.loss_bound, tau, run.m)
        claim = PrivateClaim(self.delta, epsilon, run.m, run.size.classes)
        steps = chain.annealing_steps + (self.samples + 6) * self.thinning
        cost = run.scoring_cost(
            (self.samples + self.prior_draws) * run.m + 4 * steps * train.batch_size
        )
        jobs = []
        for epoch in [*train.snapshot_epochs(), None]:
            settings = GibbsSettings(
                chain=chain,
                samples=self.samples,
                prior_draws=self.prior_draws,
                thinning=self.thinning,
                axes=self.axes,
                batch_size=train.batch_size,
                loss_bound=self.loss_bound or train.loss_bound,
                seed=run.seed,
                epoch=epoch,
                see_through=run.recipe(run.m).see_through,
            )
            gibbs = run.add("gibbs", settings, run.trained_and_data, cost, [run.model])
            jobs.append(run.add("private_bound", claim, {"gibbs": gibbs} | run.examples))
        return jobs

    def _private_training(self, run: Run) -> EntropySgld:
        train = run.study.train
        run.require_own_training(KEY)
        run.require_independent(KEY)
        if run.facts.buffer:
            message = f"the model keeps {run.facts.buffer}, and such statistics are not private."
            raise run.refusal(KEY, f"{message} Remove that layer, or use pac_bayes.")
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
        is_mlp = isinstance(run.study.model, Mlp)
        if self.axes == "principal" and (not is_mlp or run.size.inputs > MAX_PRINCIPAL_INPUTS):
            message = f"principal is for an mlp with at most {MAX_PRINCIPAL_INPUTS:,} inputs."
            raise run.refusal(f"{KEY}.axes", f"{message} Remove it.")
        return train
