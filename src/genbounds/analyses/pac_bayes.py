"""PAC-Bayes certificates, in three cached stages: posterior, Monte Carlo, certificate."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from genbounds.analyses.base import Analysis
from genbounds.analyses.grid import grid_size
from genbounds.config.base import Count, Distinct, OpenShare, Positive, problem
from genbounds.pacbayes.axes import MOST_INPUTS
from genbounds.pacbayes.theorems import FEWEST_EXAMPLES

if TYPE_CHECKING:
    from genbounds.plan.jobs import Job
    from genbounds.plan.run import Run

Theorem = Literal["maurer", "dziugaite_roy", "mcallester", "catoni"]
SCHEDULE = {
    "objective",
    "surrogate",
    "tau",
    "epochs",
    "batch_size",
    "lr",
    "shared_variance",
    "axes",
}


class PacBayes(Analysis):
    """Certificates for a stochastic network and its majority vote, in `certificates.csv`."""

    tables = ("certificates", "posterior_curves")

    delta: OpenShare = 0.025
    """The failure probability of the PAC-Bayes theorem."""
    delta_mc: OpenShare = 0.01
    """That of the Monte Carlo estimate. The confidence is 1 − delta − delta_mc."""
    theorem: Annotated[list[Theorem], Field(min_length=1), Distinct] = Field(["maurer"])
    """`maurer`, `dziugaite_roy`, `mcallester` or `catoni`. With a list, the best, paid for."""
    candidates: Count = 1
    """To quote the best of several rows, give their number. Each then pays for the choice."""
    grid: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = Field({})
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
    axes: Literal["weights", "principal"] = "weights"
    """Along which the first layer's posterior variances lie. The principal axes of the inputs
    are far tighter where those are correlated."""
    objective: Literal["kl", "sqrt", "linear"] = "kl"
    """The kl-inverted bound; Dziugaite and Roy's loss + √(B/2), by RMSprop; or loss + KL/tau."""
    surrogate: Literal["zero_one", "log"] | None = None
    """The loss in the objective. By default `zero_one` for `kl`, and otherwise `log`."""
    tau: Positive | None = None
    """For `linear`. By default n, which with the `log` surrogate gives the ELBO."""
    epochs: Count = 40
    """Of the posterior's optimisation."""
    batch_size: Count | None = None
    """By default 250, or less if that gives under 32 steps an epoch."""
    lr: Positive = 0.1
    """In units of the prior's standard deviation. It warms up, then falls linearly to zero."""
    monte_carlo: Literal["per_example", "whole_network"] = "per_example"
    """A new network for each example in each pass, or one for each pass."""
    mc_draws: Count | None = None
    """At least this many. By default 500,000, or 1,000 whole networks."""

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

    def jobs(self, run: "Run") -> list["Job"]:
        return [self.stages(run)["certified"]]

    def stages(self, run: "Run") -> dict[str, "Job"]:
        seen = max(1, round(self.prior_fraction * run.m)) if self.prior == "split" else 0
        self._check(run, seen)
        data = {"sample": run.sample, "dataset": run.dataset}
        start = run.training(draw=0, first=seen)[1] if seen else run.checkpoint
        which = {"seen": seen, "seed": run.seed}

        settings: dict[str, Any] = which | {"schedule": self.model_dump(include=SCHEDULE)}
        # Means and variances each take a product, so a step costs two of plain training.
        cost = run.training_cost(self.batch_size or 250, 2 * self.epochs)
        cost = run.with_basis(cost) if self.axes == "principal" else cost
        posterior = run.add(
            "posterior", settings, run.training_data | {"start": start}, cost, ["model"]
        )

        settings = which | {"method": self.monte_carlo, "draws": self.mc_draws}
        # In plain forward passes: a draw takes two products in float64, and its noise.
        whole = self.monte_carlo == "whole_network"
        rows = (self.mc_draws or 1000) * run.m if whole else 8 * (self.mc_draws or 500_000)
        cost = run.scoring_cost(rows)
        cost = run.with_basis(cost) if self.axes == "principal" else cost
        estimate = run.add("monte_carlo", settings, data | {"posterior": posterior}, cost)

        claim = self.model_dump(include={"delta", "delta_mc"})
        claim["candidates"] = self.candidates * grid_size(run, self.grid)
        settings = {"claim": claim | {"theorems": self.theorem}, "classes": run.shape.classes}
        certified = run.add("certify", settings, {"posterior": posterior, "estimate": estimate})
        return {"posterior": posterior, "certified": certified}

    def _check(self, run: "Run", seen: int) -> None:
        run.require_independent("analyses.pac_bayes")
        if run.study.model.name == "exponential":
            message = "it covers dense ReLU networks, and this one has exponential units."
            raise run.refusal("analyses.pac_bayes", f"{message} Remove pac_bayes.")
        if self.axes == "principal" and run.study.model.name == "cnn":
            message = "principal is for a dense first layer, and this is a convolution. Remove it."
            raise run.refusal("analyses.pac_bayes.axes", message)
        if self.axes == "principal" and run.shape.inputs > MOST_INPUTS:
            message = f"principal takes at most {MOST_INPUTS:,} inputs, not {run.shape.inputs:,}."
            raise run.refusal("analyses.pac_bayes.axes", f"{message} Remove it, or use fewer.")
        if run.m - seen < FEWEST_EXAMPLES:
            raise run.refusal(
                "sizes",
                f"m = {run.m} leaves {run.m - seen} examples to score, and the theorems need "
                f"{FEWEST_EXAMPLES}. Use a larger size.",
            )

    def figures(self, run: "Run") -> list[str]:
        return ["certificates", "posterior_curves"]
