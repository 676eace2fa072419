"""The settings and the steps of a PAC-Bayes certificate."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from genbounds.certificates.method import Counts, Fit, Refused, Result, Rigorous
from genbounds.certificates.objectives import Objective
from genbounds.certificates.row import Bound
from genbounds.core.arrays import Row
from genbounds.core.runtime import Runtime
from genbounds.core.settings import Count, Distinct, OpenShare, Positive, problem
from genbounds.methods.pac_bayes import bounds, descriptions
from genbounds.methods.pac_bayes.posterior import Diverged, Posterior, Scores, read_posterior
from genbounds.methods.pac_bayes.theorems import MIN_EXAMPLES
from genbounds.networks.axes import MAX_PRINCIPAL_INPUTS
from genbounds.networks.facts import ModelFacts
from genbounds.networks.network import Architecture
from genbounds.store.graph import WithGraph
from genbounds.store.hdf5 import Stored
from genbounds.task.risks import ERROR, Risk
from genbounds.task.task import Task
from genbounds.task.units import Units

if TYPE_CHECKING:
    from genbounds.methods.pac_bayes.one_draw import Drawn

Theorem = Literal["maurer", "dziugaite_roy", "mcallester", "catoni"]
Sampling = Literal["per_example", "whole_network"]

DEFAULT_DRAWS: dict[Sampling, int] = {"per_example": 500_000, "whole_network": 1000}
MC_BATCH, MC_BATCHES = 32, 16_000
"""By default a general module is drawn 16,000 times, and 32 examples share each draw."""
LANGUAGE_DRAWS = 2000
SCHEDULE = (
    *("objective", "surrogate", "tau", "epochs", "batch_size", "lr", "shared_variance", "axes"),
)


class PacBayes(Rigorous):
    """Certificates for one network that is drawn from a fitted posterior, and for the stochastic
    network and its majority vote, in `certificates.csv`."""

    key = "pac_bayes"
    about = descriptions.ALL
    takes_tokens = streams = True
    stored_as: ClassVar = {
        "theorem": "theorems",
        "monte_carlo": "method",
        "mc_draws": "draws",
        "mc_batch": "batch",
    }

    predictor: Literal["stochastic", "deterministic"] = "stochastic"
    """`stochastic` draws new weights for each prediction. `deterministic` is one drawn network,
    which needs no Monte Carlo, and so spends `delta_mc` on the theorem too."""
    networks: Count = 128
    """The deterministic network is the best of this many draws. Its bound allows for that
    choice."""
    delta: OpenShare = 0.025
    """The failure probability of the PAC-Bayes theorem."""
    delta_mc: OpenShare = 0.01
    """The failure probability of the Monte Carlo estimate. The confidence is 1 − `delta` −
    `delta_mc`."""
    theorem: Annotated[list[Theorem], Field(min_length=1), Distinct] = Field(["maurer"])
    """The form of the theorem: `maurer`, `dziugaite_roy`, `mcallester` or `catoni`. Given a list,
    the best is taken, and δ is divided among them."""
    shared_variance: bool = False
    """Always use one prior variance for all weights. Otherwise each array gets its own, unless a
    short trial shows that those cost more than they gain."""
    axes: Literal["weights", "principal", "every_layer"] = "weights"
    """The directions along which the posterior has its variances. Where the inputs are correlated,
    their principal axes give a far smaller bound: `principal` uses them in the first layer, and
    `every_layer` in all."""
    objective: Objective = "kl"
    """What the posterior's fit minimises. `kl` is the bound itself, `sqrt` is Dziugaite and Roy's
    looser form of it, and `linear` is the loss plus KL/`tau`."""
    surrogate: Literal["zero_one", "log"] | None = None
    """The loss in the objective. By default it is `zero_one` for `kl`, and otherwise `log`."""
    tau: Positive | None = None
    """The inverse weight of the KL in `linear`. By default it is n, which gives the ELBO."""
    epochs: Count = 40
    """The number of epochs of the posterior's optimisation."""
    batch_size: Count | None = None
    """The batch size of the posterior's fit. By default it is 250, or 16 for a language model, or
    less if that gives under 32 steps an epoch."""
    lr: Positive = 0.1
    """The learning rate, in units of the prior's standard deviation. It warms up, then falls."""
    monte_carlo: Sampling = "per_example"
    """Draw a new network for each example in each pass, or one for each pass."""
    mc_draws: Count | None = None
    """At least this many networks are drawn to estimate the training error. The default is 500,000
    for plain layers with ReLUs between them, 16,000 for any other module, 2,000 for a language
    model, or 1,000 with `whole_network`."""
    mc_batch: Count = MC_BATCH
    """This many examples share a draw, unless the module has only plain layers with ReLUs between
    them."""

    @field_validator("theorem", mode="before")
    @classmethod
    def _one_or_more(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.delta + self.delta_mc >= 1:
            raise problem("delta + delta_mc must be below 1. Lower them.", "delta")
        if self.predictor == "deterministic" and self.theorem != ["maurer"]:
            raise problem("one drawn network has a theorem of its own. Remove it.", "theorem")
        if self.tau is not None and self.objective != "linear":
            raise problem("it applies to the objective linear only. Remove it.", "tau")
        return self

    def require(self, facts: ModelFacts | None, n: int, risk: Risk, is_grouped: bool) -> None:
        super().require(facts, n, risk, is_grouped)
        assert facts is not None
        if self.theorem != ["maurer"] and (risk.by_class or not risk.counts):
            raise Refused(f"{risk} has a theorem of its own. Remove it.", "theorem")
        if self.surrogate and not risk.is_ranking:
            raise Refused(
                f"it stands in for an error, and the risk is {risk}. Remove it.", "surrogate"
            )
        if self.monte_carlo == "whole_network" and risk.answers == "tokens":
            raise Refused("a language model is scored on drawn rows. Remove it.", "monte_carlo")
        if self.predictor == "deterministic" and facts.is_random:
            raise Refused("the model draws noise when scoring. Use stochastic.", "predictor")
        if not facts.parameters:
            raise Refused("the model has infinitely many units, and no weights to draw. Remove it.")
        if self.axes == "every_layer" and not facts.is_chain:
            raise Refused("every_layer is for a ReLU chain, as mlp and cnn are. Remove it.", "axes")
        if self.axes == "principal" and not (facts.is_chain and facts.starts_dense):
            message = "principal is for a ReLU chain with a dense first layer. Remove it."
            raise Refused(message, "axes")
        inputs = {"principal": facts.inputs, "every_layer": facts.widest}.get(self.axes, 0)
        if inputs > MAX_PRINCIPAL_INPUTS:
            message = f"{self.axes} takes at most {MAX_PRINCIPAL_INPUTS:,} inputs, not {inputs:,}."
            raise Refused(f"{message} Remove it, or use fewer.", "axes")
        if n < MIN_EXAMPLES:
            raise Refused(f"the theorems need {MIN_EXAMPLES} scored examples, and there are {n}.")

    def fit(self, task: Task, runtime: Runtime) -> Posterior | Diverged:
        if task.diverged:
            return Diverged(task.seen)
        from genbounds.methods.pac_bayes.fitting import fit_posterior

        fitted = fit_posterior(self, task, runtime)
        return fitted if self.predictor == "stochastic" else self.drawn(fitted, task, runtime)

    def drawn(self, fit: Posterior, task: Task, runtime: Runtime) -> "Drawn":
        from genbounds.methods.pac_bayes.one_draw import best_draw

        return best_draw(fit, task.unseen, task.risk, self.networks, runtime)

    def score(self, fit: Any, task: Task, runtime: Runtime) -> Result:
        if isinstance(fit, Diverged):
            return Result()
        if self.predictor == "stochastic":
            from genbounds.methods.pac_bayes.monte_carlo import score_posterior

            return score_posterior(self, fit, task, runtime)
        if task.risk.answers == "tokens":
            from genbounds.certificates.rescoring import check_fitted_causal

            check_fitted_causal(fit.chosen, task.train.x)
        counts = Counts.of(fit, task.risk, task.unseen)
        return replace(counts, log_ratio=fit.log_ratio).tested(fit, task)

    def bound(self, fit: Posterior | Diverged, score: Any, units: Units) -> list[Bound]:
        if isinstance(fit, Diverged):
            return bounds.diverged(self, fit, units)
        if self.predictor != "stochastic":
            return bounds.one_draw(self, fit, score, units)
        found = bounds.stochastic(self, fit, score, units)
        found += [bounds.majority_vote(found[0], score)] if units.risk == ERROR else []
        return found + (bounds.prior_mean(self, score, units) if fit.seen else [])

    def further_rows(
        self, fit: Posterior, rows: Sequence[Row], units: Units
    ) -> dict[str, list[Row]]:
        curve = bounds.curve_rows(fit, rows[0], units) if rows[0]["rigorous"] else ()
        return {"posterior_curves": [*curve]}

    def read_fit(self, file: WithGraph, architecture: Architecture | None) -> Fit:
        return read_posterior(file, architecture)

    def read_score(self, file: Stored) -> Result:
        if "counts" in (attributes := file.attributes()):
            return Counts.read(file)
        return Scores.read(file) if "estimate" in attributes else Result()

    def fit_settings(self, seed: int) -> dict[str, Any]:
        return {"schedule": self.stored(*SCHEDULE), "seed": seed}

    def claim(self) -> dict[str, Any]:
        own = ("theorem",) if self.predictor == "stochastic" else ("predictor", "networks")
        return super().claim() | self.stored("delta_mc", *own)
