"""PAC-Bayes certificates, in three cached stages: posterior, Monte Carlo, certificate."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from genbounds.certificates.pac_bayes.rows import PosteriorCurveRow
from genbounds.certificates.pac_bayes.settings import (
    DEFAULT_DRAWS,
    MAX_PRINCIPAL_INPUTS,
    MC_BATCH,
    MC_BATCHES,
    Axes,
    CertifySettings,
    Claim,
    Method,
    MonteCarloSettings,
    Objective,
    PosteriorSettings,
    Schedule,
    Surrogate,
)
from genbounds.certificates.pac_bayes.theorems import MIN_EXAMPLES
from genbounds.pipeline import costs
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.analyses.certificates import CERTIFICATES, CERTIFICATES_FIGURE
from genbounds.pipeline.analyses.grid import Grid, grid_size
from genbounds.pipeline.analyses.premises import premises
from genbounds.pipeline.job_maker import Part
from genbounds.pipeline.jobs import Cost, Job
from genbounds.pipeline.run import Run
from genbounds.pipeline.settings.base import Count, Distinct, OpenShare, Positive, problem
from genbounds.report.declarations import Figure, Table, columns_of

Theorem = Literal["maurer", "dziugaite_roy", "mcallester", "catoni"]

CURVES = Table("posterior_curves", columns_of(PosteriorCurveRow), position=90, latex=False)
CURVES_FIGURE = Figure(
    "posterior_curves",
    "Optimising the posterior",
    "posterior_curves",
    position=160,
    drawn_by="certificates:posterior_curves",
)


class Stages(NamedTuple):
    posterior: Job
    certified: Job


class PacBayes(Analysis):
    """Certificates for a stochastic network and its majority vote, in `certificates.csv`."""

    key = "pac_bayes"
    at_snapshots = True
    tables = (CERTIFICATES, CURVES)
    figures = (CERTIFICATES_FIGURE, CURVES_FIGURE)

    delta: OpenShare = 0.025
    """The failure probability of the PAC-Bayes theorem."""
    delta_mc: OpenShare = 0.01
    """That of the Monte Carlo estimate. The confidence is 1 − delta − delta_mc."""
    theorem: Annotated[list[Theorem], Field(min_length=1), Distinct] = Field(["maurer"])
    """`maurer`, `dziugaite_roy`, `mcallester` or `catoni`. With a list, the best, paid for."""
    candidates: Count = 1
    """To quote the best of several rows, give their number. Each then pays for the choice."""
    grid: Grid = Field({})
    """The values that you allow yourself to try, by dotted name. Each row pays for all their
    combinations and for the study's other runs, and a run that is off the grid is refused."""
    loss: Literal["zero_one"] = "zero_one"
    """The loss that is certified."""
    prior: Literal["initialisation", "split"] = "initialisation"
    """The prior's mean. `split` trains it on part of the sample, and scores only the rest."""
    prior_fraction: OpenShare = 0.5
    """The part of the sample that a `split` prior is trained on."""
    shared_variance: bool = False
    """One prior variance for all weights, in place of one for each array."""
    axes: Axes = "weights"
    """Along which the posterior's variances lie. The principal axes of the inputs are far tighter
    where those are correlated: `principal` for the first layer, `every_layer` for all."""
    objective: Objective = "kl"
    """The kl-inverted bound; Dziugaite and Roy's loss + √(B/2), by RMSprop; or loss + KL/tau."""
    surrogate: Surrogate | None = None
    """The loss in the objective. By default `zero_one` for `kl`, and otherwise `log`."""
    tau: Positive | None = None
    """For `linear`. By default n, which with the `log` surrogate gives the ELBO."""
    epochs: Count = 40
    """Of the posterior's optimisation."""
    batch_size: Count | None = None
    """By default 250, or less if that gives under 32 steps an epoch."""
    lr: Positive = 0.1
    """In units of the prior's standard deviation. It warms up, then falls linearly to zero."""
    monte_carlo: Method = "per_example"
    """A new network for each example in each pass, or one for each pass."""
    mc_draws: Count | None = None
    """At least this many. By default 500,000 for a ReLU chain, 16,000 for any other module, or
    1,000 whole networks."""
    mc_batch: Count = MC_BATCH
    """For a module that is no ReLU chain, the examples that share a draw."""

    @field_validator("theorem", mode="before")
    @classmethod
    def _one_or_more(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @field_validator("loss", mode="before")
    @classmethod
    def _bounded(cls, given: Any) -> Any:
        if given != "zero_one":
            raise problem(
                f"{given!r} cannot be certified: the theorems need a loss within [0, 1], and only "
                "zero_one is implemented. To optimise with the log loss, set surrogate: log."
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
    def _consistent(self) -> Self:
        if self.delta + self.delta_mc >= 1:
            raise problem("delta + delta_mc must be below 1. Lower them.", "delta")
        if self.tau is not None and self.objective != "linear":
            raise problem("it applies to the objective linear only. Remove it.", "tau")
        if self.prior != "split" and self.prior_fraction != 0.5:
            raise problem("it applies to the prior split only. Set prior: split.", "prior_fraction")
        return self

    def jobs(self, run: Run) -> list[Job]:
        return [self.stages(run).certified]

    def stages(self, run: Run) -> Stages:
        seen = max(1, round(self.prior_fraction * run.m)) if self.prior == "split" else 0
        self._check(run, seen)
        start = run.training(draw=0, first=seen)[1] if seen else run.checkpoint
        posterior = run.add(
            "posterior",
            PosteriorSettings(self._schedule(), run.seed, seen, general=not run.facts.is_chain),
            run.training_data | {"start": start},
            self._posterior_cost(run),
            [run.model],
        )
        batch = MC_BATCH if run.facts.is_chain else self.mc_batch
        estimate = run.add(
            "monte_carlo",
            MonteCarloSettings(run.seed, self.mc_draws, self.monte_carlo, seen, batch),
            {"posterior": posterior, "sample": run.sample, "dataset": run.dataset},
            self._monte_carlo_cost(run),
            self.sampled_parts(run),
        )
        choices = self.candidates * grid_size(run, self.grid, self.key)
        certified = run.add(
            "certify",
            CertifySettings(
                Claim(self.delta, self.delta_mc, self.theorem, choices), run.size.classes
            ),
            {"posterior": posterior, "estimate": estimate}
            | run.examples
            | premises(run, seen, start),
        )
        return Stages(posterior, certified)

    def sampled_parts(self, run: Run) -> list[Part]:
        """A chain's posterior holds its layers, and any other needs the model's code."""
        return [] if run.facts.is_chain else [run.model]

    def _schedule(self) -> Schedule:
        return Schedule(
            objective=self.objective,
            surrogate=self.surrogate,
            tau=self.tau,
            epochs=self.epochs,
            batch_size=self.batch_size,
            lr=self.lr,
            shared_variance=self.shared_variance,
            axes=self.axes,
        )

    def _posterior_cost(self, run: Run) -> Cost:
        # Means and variances each take a product, so a step costs two of plain training.
        step = costs.Step(costs.POSTERIOR_LAUNCHES * run.facts.arrays, products=2)
        cost = run.training_cost(self.batch_size or 250, self.epochs, step)
        return cost if self.axes == "weights" else run.with_basis(cost)

    def _monte_carlo_cost(self, run: Run) -> Cost:
        if not run.facts.is_chain and self.monte_carlo == "per_example":
            # Drawing the weights takes about as long as 100 examples do.
            return run.scoring_cost((self.mc_draws or MC_BATCHES) * (self.mc_batch + 100))
        # In plain forward passes: a draw takes two products in float64, and its noise.
        draws = self.mc_draws or DEFAULT_DRAWS[self.monte_carlo]
        cost = run.scoring_cost(draws * run.m if self.monte_carlo == "whole_network" else 8 * draws)
        return cost if self.axes == "weights" else run.with_basis(cost)

    def _check(self, run: Run, seen: int) -> None:
        run.require_independent("analyses.pac_bayes")
        run.require_covered_model("analyses.pac_bayes")
        if not run.facts.parameters:
            message = "the model has infinitely many units, and no weights to draw. Remove it."
            raise run.refusal("analyses.pac_bayes", message)
        if seen:
            run.require_own_training("analyses.pac_bayes.prior")
        if run.entry and not run.entry.initial:
            message = f"its prior needs initial weights, and line {run.entry.line} lists none."
            raise run.refusal("analyses.pac_bayes", f"{message} Add them, or use hold_out.")
        if self.axes == "every_layer" and not run.facts.is_chain:
            message = "every_layer is for a ReLU chain, as mlp and cnn are. Remove it."
            raise run.refusal("analyses.pac_bayes.axes", message)
        if self.axes == "principal" and not (run.facts.is_chain and run.facts.starts_dense):
            message = "principal is for a ReLU chain with a dense first layer. Remove it."
            raise run.refusal("analyses.pac_bayes.axes", message)
        inputs = {"principal": run.size.inputs, "every_layer": run.facts.widest}.get(self.axes, 0)
        if inputs > MAX_PRINCIPAL_INPUTS:
            raise run.refusal(
                "analyses.pac_bayes.axes",
                f"{self.axes} takes at most {MAX_PRINCIPAL_INPUTS:,} inputs, not "
                f"{inputs:,}. Remove it, or use fewer.",
            )
        if run.m - seen < MIN_EXAMPLES:
            raise run.refusal(
                "sizes",
                f"m = {run.m} leaves {run.m - seen} examples to score, and the theorems need "
                f"{MIN_EXAMPLES}. Use a larger size.",
            )
