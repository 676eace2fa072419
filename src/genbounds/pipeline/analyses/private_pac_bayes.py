"""Estimated PAC-Bayes bounds for a differentially private prior, at each snapshot of training."""

import math

from genbounds.methods.private_pac_bayes import method
from genbounds.methods.private_pac_bayes.bounds import privacy_level
from genbounds.pipeline.analyses.certificates import CERTIFICATES_FIGURE, Certifying
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.pipeline.settings.train import EntropySgld
from genbounds.report.declarations import Figure

KEY = "analyses.private_pac_bayes"
PRIVACY_FIGURE = Figure(
    "privacy", "What privacy costs", "certificates", position=15, drawn_in="noise", main=True
)


class PrivatePacBayes(method.PrivatePacBayes, Certifying):
    __doc__ = method.PrivatePacBayes.__doc__

    figures = (CERTIFICATES_FIGURE, PRIVACY_FIGURE)

    def figures_for(self, run: Run) -> list[Figure]:
        return [*self.figures] if "train.tau" in run.context.swept else [CERTIFICATES_FIGURE]

    def jobs(self, run: Run) -> list[Job]:
        train = self._private_training(run)
        tau = train.inverse_temperature(run.m)
        chain = self.stored("step_size", "momentum") | {
            "tau": self.tau or tau,
            "deviation": 1 / math.sqrt(tau * train.gamma),
            "annealing_steps": self.annealing_steps or 0,
        }
        settings = self.stored("samples", "prior_draws", "thinning", "axes") | {
            "chain": chain,
            "batch_size": train.batch_size,
            "loss_bound": self.loss_bound or train.loss_bound,
            "seed": run.seed,
            **({"see_through": True} if run.recipe(run.m).see_through else {}),
        }
        claim = {"epsilon": privacy_level(train.beta, train.loss_bound, tau, run.m), "m": run.m}
        steps = (self.annealing_steps or 0) + (self.samples + 6) * self.thinning
        cost = run.scoring_cost(
            (self.samples + self.prior_draws) * run.m + 4 * steps * train.batch_size
        )
        fits = (
            run.add("gibbs", settings | {"epoch": epoch}, run.trained_and_data, cost, [run.model])
            for epoch in [*train.snapshot_epochs(), None]
        )
        reading = run.scoring_cost(0)._replace(gpu_seconds=None, threads=1)
        return [
            self.concluding(run, {"fit": fit} | run.examples, claim, reading, "private_bound")
            for fit in fits
        ]

    def _private_training(self, run: Run) -> EntropySgld:
        train = run.study.train
        run.require_own_training(KEY)
        self.require_of(run, run.facts, run.m)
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
        return train
