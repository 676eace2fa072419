"""The settings and the steps of the estimates for a private prior."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field

from genbounds.certificates.binary_kl import kl_inverse
from genbounds.certificates.method import Method, Refused, Result
from genbounds.certificates.premises import Checked
from genbounds.certificates.row import CHOICES, Bound
from genbounds.core.runtime import Runtime
from genbounds.core.settings import Count, OpenShare, Positive
from genbounds.methods.private_pac_bayes.bounds import BUDGETS, annealed_kl, gibbs_kl
from genbounds.methods.private_pac_bayes.descriptions import ASSUMPTIONS, FIRST_FORM, SECOND_FORM
from genbounds.methods.private_pac_bayes.draws import GibbsRun
from genbounds.networks.axes import MAX_PRINCIPAL_INPUTS
from genbounds.networks.facts import ModelFacts
from genbounds.networks.network import Architecture
from genbounds.store.graph import WithGraph
from genbounds.task.risks import Risk
from genbounds.task.task import Task
from genbounds.task.units import Units


@dataclass(frozen=True, kw_only=True)
class PrivateTraining(Result):
    """The task's auxiliary says how the prior was trained. A job knows only the part it needs."""

    deviation: float = 0.0
    """This is the standard deviation of the prior."""
    batch_size: int = 0
    passes: int = 0
    drop_activation: bool = False
    """The loss is taken before any output activation if it was in training."""
    epsilon: float = 0.0
    m: int = 0


class PrivatePacBayes(Method):
    """Bounds for the Gibbs posterior around Entropy-SGLD's weights. They are not rigorous."""

    key = "private_pac_bayes"
    about = (FIRST_FORM, SECOND_FORM)

    delta: OpenShare = 0.05
    """The failure probability of each theorem."""
    samples: Annotated[Count, Field(ge=4)] = 16
    """This many networks come from the Langevin chain. Each is scored on all training examples."""
    tau: Positive | None = None
    """The posterior's inverse temperature. By default that of training. It costs no privacy."""
    loss_bound: Annotated[Positive, Field(ge=1, le=30)] | None = None
    """The bound on the posterior's loss. By default that of training."""
    annealing_steps: Count | None = None
    """Reach `tau` slowly, and take the KL from the work done. A large `tau` needs this."""
    prior_draws: Annotated[Count, Field(ge=4)] = 16
    """This many networks come from the prior, for the KL where there is no annealing."""
    step_size: Positive = 0.01
    """The step size of the chain."""
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of its velocity that the chain keeps in a step."""
    axes: Literal["weights", "principal"] = "weights"
    """With `principal`, an `mlp`'s first layer takes longer steps where its inputs vary less."""
    thinning: Count = 100
    """The number of steps between samples. Five times as many come before the first."""

    def require(self, facts: ModelFacts | None, n: int, risk: Risk, is_grouped: bool) -> None:
        super().require(None, n, risk, is_grouped)
        assert facts is not None
        if facts.buffer:
            message = f"the model keeps {facts.buffer}, and such statistics are not private."
            raise Refused(f"{message} Remove that layer, or use pac_bayes.")
        fits = facts.starts_dense and facts.inputs <= MAX_PRINCIPAL_INPUTS
        if self.axes == "principal" and not fits:
            message = f"principal is for an mlp with at most {MAX_PRINCIPAL_INPUTS:,} inputs."
            raise Refused(f"{message} Remove it.", "axes")

    def check(self, task: Task) -> Checked:
        """An estimate claims nothing, so there is nothing to withhold."""
        return Checked()

    def visible_to_fit(self, task: Task) -> Task:
        """The chain's networks are not kept, so they are tested as it moves."""
        return task

    def fit(self, task: Task, runtime: Runtime) -> GibbsRun:
        from genbounds.methods.private_pac_bayes.gibbs import sample_gibbs

        return sample_gibbs(self, task, runtime)

    def score(self, fit: GibbsRun, task: Task, runtime: Runtime) -> PrivateTraining:
        training: PrivateTraining = task.auxiliary
        return training

    def bound(self, fit: GibbsRun, score: PrivateTraining, units: Units) -> list[Bound]:
        terms: dict[str, object] = {"passes": fit.passes, "epsilon": score.epsilon}
        blank = Bound(about=FIRST_FORM, prior="private", n=score.m, terms=terms)
        if (draws := fit.draws) is None or not draws.finite():
            note = "training or the chain diverged"
            return [replace(blank, about=about, note=note) for about in self.about]
        if draws.work is not None:
            sampling, estimate = "annealed_langevin", annealed_kl(fit.tau, draws.loss, *draws.work)
        else:
            assert draws.prior_loss is not None
            sampling, estimate = "langevin", gibbs_kl(fit.tau, draws.loss, draws.prior_loss)
        terms |= {"kl": estimate.kl, "kl_standard_error": estimate.standard_error}
        terms |= {"mc_method": sampling, "mc_draws": len(draws.error)}
        terms |= dict.fromkeys([*CHOICES, "mc_error_bound"])
        error, note = float(draws.error.mean()), "; ".join([ASSUMPTIONS, *estimate.doubts()])
        tested = float(draws.test_error.mean())
        common = replace(blank, error=error, test_error=tested, delta=self.delta, note=note)
        given = (max(estimate.kl, 0), score.m, score.epsilon, self.delta)
        return [
            replace(common, about=about, value=kl_inverse(error, BUDGETS[about.theorem](*given)))
            for about in self.about
        ]

    def read_fit(self, file: WithGraph, architecture: Architecture | None) -> GibbsRun:
        return GibbsRun.read(file)

    def claim(self) -> dict[str, float]:
        return self.stored("delta")
