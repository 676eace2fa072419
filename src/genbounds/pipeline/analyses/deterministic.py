"""Certificates for deterministic predictors: by picks, by a short code, and by disagreement."""

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from genbounds.certificates.code_length.settings import MAX_DIMENSION, CodeSettings
from genbounds.certificates.deterministic import CountClaim
from genbounds.certificates.pick_to_learn.settings import (
    KernelSettings,
    Order,
    PickRule,
    PickSettings,
    RoundTraining,
)
from genbounds.pipeline import costs
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.analyses.certificates import CERTIFICATES, CERTIFICATES_FIGURE
from genbounds.pipeline.analyses.grid import Grid, grid_size
from genbounds.pipeline.analyses.hold_out import HoldOut
from genbounds.pipeline.analyses.premises import premises
from genbounds.pipeline.data_jobs import plan_features
from genbounds.pipeline.jobs import Cost, Job
from genbounds.pipeline.run import Run
from genbounds.pipeline.settings.base import Count, Distinct, OpenShare, Positive, problem
from genbounds.pipeline.settings.front_end import FrontEnd, Pretrained
from genbounds.pipeline.settings.model import Mlp

KERNEL_KEYS = ("front_end", "bandwidth", "ridge")
MAX_KERNEL_NUMBERS = 2**31


def _on_cpu(cost: Cost) -> Cost:
    return cost._replace(gpu_seconds=None)


def _require_fixed_network(run: Run, key: str) -> None:
    run.require_covered_model(key)
    if not run.facts.parameters:
        raise run.refusal(key, "the model has infinitely many units, and no weights. Remove it.")
    if run.facts.is_random:
        message = "the model draws noise when scoring, and this is for a deterministic one."
        raise run.refusal(key, f"{message} Use pac_bayes or hold_out.")


class _Counted(Analysis):
    tables = (CERTIFICATES,)
    figures = (CERTIFICATES_FIGURE,)

    delta: OpenShare = 0.035
    """The failure probability."""
    candidates: Count = 1
    """To quote the best of several rows, give their number. Each then pays for the choice."""
    grid: Grid = Field(default={})
    """The values that you allow yourself to try, as for `pac_bayes`."""

    def search(self, run: Run) -> Job:
        raise NotImplementedError

    def jobs(self, run: Run) -> list[Job]:
        run.require_independent(f"analyses.{self.key}")
        choices = self.candidates * grid_size(run, self.grid, self.key)
        found = self.search(run)
        trained = run.checkpoint if "initial" in found.inputs else None  # a kernel has none
        inputs = {"predictor": found} | run.examples
        inputs |= premises(run, 0, trained, getattr(self, "front_end", None))
        return [run.add("count_bound", CountClaim(self.delta, choices, run.size.classes), inputs)]


class PickToLearn(_Counted):
    """A certificate for a deterministic predictor that is learned from few picked examples, in
    `certificates.csv`."""

    key = "pick_to_learn"

    learner: Literal["auto", "kernel", "model"] = "auto"
    """Kernel ridge regression, or the study's model with its `train` settings. `auto` takes the
    kernel where there is a front end."""
    order: Order = "worst"
    """Which bad examples come first: by the lowest margin, by the highest, or by lot. With noisy
    labels, use `nearest`."""
    margin: Annotated[float, Field(ge=0)] = 0.0
    """An example is bad, and may be picked, unless its margin is above this."""
    first: Count = 5
    """The examples of each class that are picked to begin with."""
    growth: Positive = 0.02
    """Each round adds this share of the picks so far, and at least one."""
    max_picks: Count = 4000
    """The rounds end here, or when no example is bad."""
    stops: Annotated[list[Count], Distinct] = Field([])
    """The numbers of picks at which to consider stopping, in place of `max_picks`. By default
    every round is considered. Either way the choice is paid for."""
    front_end: FrontEnd | None = None
    """The kernel's own, with the keys of `model.front_end`. By default, the model's input."""
    bandwidth: Positive | None = None
    """Of the Gaussian kernel. By default, the median distance among the first picks."""
    ridge: Positive = 0.01
    """Added to the kernel matrix's diagonal."""
    epochs: Count = 10
    """For the model: the passes over the picks in each round."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.learner == "model" and self.front_end:
            raise problem("it is for the learner kernel. Use model.front_end.", "front_end")
        return self

    def search(self, run: Run) -> Job:
        stops = tuple(sorted(self.stops))
        rule = PickRule(
            self.order, self.margin, self.first, self.growth, self.max_picks, stops, run.seed
        )
        settings, model = PickSettings(rule, run.size.classes), run.study.model
        has_front_end = self.front_end or (isinstance(model, Mlp) and model.front_end)
        if self.learner == "kernel" or (self.learner == "auto" and has_front_end):
            return self._kernel_search(run, settings)
        key = f"analyses.{self.key}"
        for name in KERNEL_KEYS:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise run.refusal(f"{key}.{name}", "it is for a kernel. Set learner: kernel.")
        run.require_own_training(f"{key}.learner")
        _require_fixed_network(run, key)
        if model.closed_form:
            raise run.refusal(key, f"{model.name} is not trained in steps. Set learner: kernel.")
        settings = replace(settings, training=RoundTraining(run.recipe(run.m), self.epochs))
        inputs = {"initial": run.initial, "sample": run.sample, "dataset": run.dataset}
        rounds = costs.pick_rounds(min(rule.limit, run.m), rule.growth)
        # One thread, so that an audit's replay rounds as the job did.
        cost = _on_cpu(run.scoring_cost(2 * rounds * run.m))._replace(threads=1)
        return run.add("pick_to_learn", settings, inputs, cost, [run.model, *run.optimizer_parts()])

    def _kernel_search(self, run: Run, settings: PickSettings) -> Job:
        dataset, size, key = run.dataset, run.size, f"analyses.{self.key}"
        if self.front_end:
            _, dataset, size, _ = plan_features(
                run, run.study, run.m, self.front_end, f"{key}.front_end"
            )
        if isinstance(self.front_end, Pretrained):
            premise = f"The bounds hold only if {self.front_end.model} never saw these images."
            run.tell(premise, is_warning=True)
        if (picks := min(settings.rule.limit, run.m)) * run.m > MAX_KERNEL_NUMBERS:
            message = f"{picks:,} picks of {run.m:,} examples need over 16 GB. Lower it."
            raise run.refusal(f"{key}.{'stops' if self.stops else 'max_picks'}", message)
        settings = replace(settings, kernel=KernelSettings(self.bandwidth, self.ridge))
        cost = costs.kernel(run.m, picks, size.inputs, (size.pool_size or 0) + size.test_size)
        return run.add("pick_to_learn", settings, {"sample": run.sample, "dataset": dataset}, cost)


class CodeLength(_Counted):
    """A certificate for a network that is trained so that few bytes describe it, in
    `certificates.csv`. Its own settings are free to tune, as the bytes are counted."""

    key = "code_length"

    dimension: Annotated[Count, Field(le=MAX_DIMENSION)] = CodeSettings.dimension
    """Of the subspace, roughly."""
    epochs: Count = CodeSettings.epochs
    """Of the search, which starts at the initial weights."""
    batch_size: Count = CodeSettings.batch_size
    """It is lowered for a small sample."""
    lr: Positive = CodeSettings.lr
    """Of Adam, in units of the initial weights. It warms up, then falls linearly to zero."""

    def search(self, run: Run) -> Job:
        _require_fixed_network(run, f"analyses.{self.key}")
        settings = CodeSettings(self.dimension, self.epochs, self.batch_size, self.lr, run.seed)
        inputs = {"initial": run.initial, "sample": run.sample, "dataset": run.dataset}
        cost = _on_cpu(run.training_cost(self.batch_size, self.epochs))._replace(threads=1)
        return run.add("code_length", settings, inputs, cost, [run.model])


SURROGATES: dict[str, type[_Counted]] = {kind.key: kind for kind in (PickToLearn, CodeLength)}


class Disagreement(Analysis):
    """A certificate for the trained network itself, from a certified surrogate and the test inputs
    without their labels, in `certificates.csv`. The hold-out bound is shown beside it."""

    key = "disagreement"
    tables = (CERTIFICATES,)
    figures = (CERTIFICATES_FIGURE,)

    surrogate: Literal["pick_to_learn", "code_length"] = "pick_to_learn"
    """The analysis that gives it. If the study has none, it runs with `delta: 0.025`."""
    delta: OpenShare = 0.01
    """For the count of differences. The confidence is 1 less this and the surrogate's δ."""
    candidates: Count = 1
    """The number of such rows that you compare. The surrogate must pay for as many."""

    def jobs(self, run: Run) -> list[Job]:
        _require_fixed_network(run, key := f"analyses.{self.key}")
        kind = SURROGATES[self.surrogate]
        surrogate = (own := run.analysis(kind)) or kind(delta=0.025, candidates=self.candidates)
        if self.delta + surrogate.delta >= 1:
            raise run.refusal(f"{key}.delta", "with the surrogate's, it must be below 1. Lower it.")
        (certified,) = surrogate.jobs(run)
        if certified.settings["candidates"] < self.candidates:
            message = f"the surrogate must pay for this choice too. Set {kind.key}.candidates."
            raise run.refusal(f"{key}.candidates", message)
        inputs = {"checkpoint": run.checkpoint, "dataset": run.dataset}
        inputs |= {"surrogate": certified, "predictor": surrogate.search(run)}
        inputs |= premises(run, None, run.checkpoint, getattr(surrogate, "front_end", None))
        claim = CountClaim(self.delta, self.candidates, run.size.classes)
        cost = _on_cpu(run.scoring_cost(run.size.test_size))
        beside = [] if run.analysis(HoldOut) else HoldOut().jobs(run)
        job = run.add("disagreement", claim, inputs, cost, [run.model])
        return [job, *beside] if own else [job, certified, *beside]
