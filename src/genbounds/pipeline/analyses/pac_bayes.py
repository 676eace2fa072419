"""PAC-Bayes certificates, in cached stages: posterior, draws or Monte Carlo, and certificate."""

from typing import Any, Literal, NamedTuple, Self

from pydantic import field_validator, model_validator

from genbounds.core.settings import Count, OpenShare, problem
from genbounds.methods.pac_bayes import method
from genbounds.methods.pac_bayes.bounds import CURVE_COLUMNS
from genbounds.methods.pac_bayes.method import DEFAULT_DRAWS, LANGUAGE_DRAWS, MC_BATCH, MC_BATCHES
from genbounds.methods.pac_bayes.theorems import MIN_EXAMPLES
from genbounds.pipeline import costs
from genbounds.pipeline.analyses.certificates import (
    CERTIFICATES,
    CERTIFICATES_FIGURE,
    SMALLEST,
)
from genbounds.pipeline.analyses.grid import OnGrid
from genbounds.pipeline.analyses.premises import premises
from genbounds.pipeline.analyses.validity import TRIAL
from genbounds.pipeline.job_maker import Part
from genbounds.pipeline.jobs import Cost, Job
from genbounds.pipeline.run import Run
from genbounds.report.declarations import Figure, Table

CURVES = Table("posterior_curves", CURVE_COLUMNS, position=90, latex=False)
CURVES_FIGURE = Figure(
    "posterior_curves", "Optimising the posterior", position=160, drawn_in="certificates"
)


class Stages(NamedTuple):
    posterior: Job
    certified: Job


class PacBayes(method.PacBayes, OnGrid):
    __doc__ = method.PacBayes.__doc__

    at_snapshots = True
    tables = (*TRIAL, CERTIFICATES, SMALLEST, CURVES)
    figures = (CERTIFICATES_FIGURE, CURVES_FIGURE)

    predictor: Literal["both", "stochastic", "deterministic"] = "both"  # type: ignore[assignment]
    """`deterministic` is one drawn network, which needs no Monte Carlo. `stochastic` draws new
    weights for each prediction, and brings the rows of its vote and of a split prior's mean."""
    loss: Literal["zero_one"] = "zero_one"
    """The study's `risk` says what is certified."""
    prior: Literal["initialisation", "split"] = "initialisation"
    """The prior's mean. `split` trains it on part of the sample, and scores only the rest."""
    prior_fraction: OpenShare = 0.5
    """The part of the sample that a `split` prior is trained on."""
    prior_epochs: Count | None = None
    """The number of epochs for which a `split` prior trains. By default it stops as `train`
    says."""

    @field_validator("loss", mode="before")
    @classmethod
    def _bounded(cls, given: Any) -> Any:
        if given != "zero_one":
            raise problem(
                f"{given!r} cannot be certified: the theorems need a bounded loss. Give the study "
                "a risk, such as log_loss. To optimise with the log loss, set surrogate: log."
            )
        return given

    @field_validator("prior", mode="before")
    @classmethod
    def _unseen(cls, given: Any) -> Any:
        if given in ("trained", "final", "sgd", "entropy_sgd", "entropy_sgld"):
            raise problem(
                "the trained weights have seen the scored examples, and no PAC-Bayes theorem "
                "holds for such a prior; Entropy-SGD's are fitted to that very bound. Use split, "
                "which trains the prior on other examples, or the analysis private_pac_bayes."
            )
        return given

    @model_validator(mode="after")
    def _has_a_split(self) -> Self:
        given = {"prior_fraction": self.prior_fraction != 0.5, "prior_epochs": self.prior_epochs}
        for key in (key for key, is_set in given.items() if is_set and self.prior != "split"):
            raise problem("it applies to the prior split only. Set prior: split.", key)
        return self

    def jobs(self, run: Run) -> list[Job]:
        jobs = [] if self.predictor == "deterministic" else [self.stages(run).certified]
        is_drawn = self.predictor != "stochastic" and not (jobs and run.facts.is_random)
        return [*jobs, self._one_draw(run, has_curves=not jobs)] if is_drawn else jobs

    def _seen(self, run: Run) -> int:
        return max(1, round(self.prior_fraction * run.m)) if self.prior == "split" else 0

    def _start(self, run: Run) -> Job:
        seen = self._seen(run)
        return run.training(0, seen, self.prior_epochs)[1] if seen else run.checkpoint

    def _posterior(self, run: Run) -> Job:
        self._require(run, seen := self._seen(run))
        settings = self.fit_settings(run.seed) | {"seen": seen}
        return run.add(
            "posterior",
            settings | ({} if run.facts.is_chain else {"general": True}),
            run.training_data | {"start": self._start(run)},
            self._posterior_cost(run),
            [run.model, *run.risk_parts],
        )

    def _certified(self, run: Run, posterior: Job, score: Job, **settings: Any) -> Job:
        inputs = {"fit": posterior, "score": score} | run.examples
        inputs |= premises(run, self.key, self._seen(run), self._start(run))
        return self.concluding(
            run, inputs, self.choices(run) | {"seen": self._seen(run)} | settings
        )

    def _one_draw(self, run: Run, has_curves: bool) -> Job:
        posterior = self._posterior(run)
        drawn = run.add(
            "one_draw",
            {"predictor": "deterministic", "networks": self.networks, "seen": self._seen(run)},
            {"posterior": posterior} | run.examples,
            run.scoring_cost((5 + self.networks // 32) * run.m + 100 * self.networks),
            [run.model, *run.risk_parts],
        )
        own = self.model_copy(update={"predictor": "deterministic"})
        return own._certified(run, posterior, drawn, is_bare=not has_curves)

    def stages(self, run: Run) -> Stages:
        """Plan the stochastic network's certificate."""
        posterior, is_chain = self._posterior(run), run.facts.is_chain
        shared = {"seed": run.seed, "seen": self._seen(run)}
        batch = [] if is_chain or self.mc_batch == MC_BATCH else ["mc_batch"]
        estimate = run.add(
            "monte_carlo",
            self.stored("mc_draws", "monte_carlo", *batch) | shared,
            {"posterior": posterior} | run.examples,
            self._monte_carlo_cost(run),
            [*self.sampled_parts(run), *run.risk_parts],
        )
        own = self.model_copy(update={"predictor": "stochastic"})
        return Stages(posterior, own._certified(run, posterior, estimate))

    def sampled_parts(self, run: Run) -> list[Part]:
        """A chain's posterior holds its layers, and any other needs the model's code."""
        return [] if run.facts.is_chain else [run.model]

    def _posterior_cost(self, run: Run) -> Cost:
        # Means and variances each take a product, so a step costs two of plain training.
        step = costs.Step(costs.POSTERIOR_LAUNCHES * run.facts.arrays, products=2)
        cost = run.training_cost(self.batch_size or 250, self.epochs, step)
        return cost if self.axes == "weights" else run.with_basis(cost)

    def _monte_carlo_cost(self, run: Run) -> Cost:
        if run.risk.answers == "tokens":
            rows = (self.mc_draws or LANGUAGE_DRAWS) * self.mc_batch
            return run.scoring_cost(round(rows / run.size.rows_per_draw))
        if not run.facts.is_chain and self.monte_carlo == "per_example":
            # Drawing the weights takes about as long as 100 examples do.
            return run.scoring_cost((self.mc_draws or MC_BATCHES) * (self.mc_batch + 100))
        # A draw takes two products in float64 and its noise, or about eight forward passes.
        draws = self.mc_draws or DEFAULT_DRAWS[self.monte_carlo]
        cost = run.scoring_cost(draws * run.m if self.monte_carlo == "whole_network" else 8 * draws)
        return cost if self.axes == "weights" else run.with_basis(cost)

    def _require(self, run: Run, seen: int) -> None:
        if run.m - seen < MIN_EXAMPLES:
            raise run.refusal(
                "sizes",
                f"m = {run.m} leaves {run.m - seen} examples to score, and the theorems need "
                f"{MIN_EXAMPLES}. Use a larger size.",
            )
        self.require_of(run, run.facts, run.m - seen)
        if seen:
            run.require_own_training("analyses.pac_bayes.prior")
        if self.prior_epochs and (run.snapshots or run.study.model.closed_form):
            message = "it is for a model that trains in epochs, with no snapshots. Remove it."
            raise run.refusal("analyses.pac_bayes.prior_epochs", message)
        if run.entry and not run.entry.initial:
            listed = f"line {run.entry.line} lists none"
            lack = f"there is no init.pt or init/ beside {run.entry.final}"
            message = (
                f"its prior needs initial weights, and {lack if run.entry.found_as else listed}."
            )
            raise run.refusal("analyses.pac_bayes", f"{message} Add them, or use hold_out.")
