"""Pick-to-Learn in a study, whose learner is a kernel machine or the study's model."""

from typing import Any, Literal, Self

from pydantic import model_validator

from genbounds.core.settings import Count, Positive, problem
from genbounds.data.front_ends.pretrained import Pretrained
from genbounds.data.front_ends.table import FrontEnd
from genbounds.methods.pick_to_learn import method
from genbounds.pipeline import costs
from genbounds.pipeline.analyses.searched import Searched, on_one_core
from genbounds.pipeline.data_jobs import plan_features
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.pipeline.settings.model import Mlp

KEY = "analyses.pick_to_learn"
KERNEL_KEYS = ("front_end", "bandwidth", "ridge")
MAX_KERNEL_NUMBERS = 2**31


class PickToLearn(method.PickToLearn, Searched):
    __doc__ = method.PickToLearn.__doc__

    learner: Literal["auto", "kernel", "model"] = "auto"
    """Kernel ridge regression, or the study's model with its `train` settings. `auto` takes the
    kernel where there is a front end."""
    front_end: FrontEnd | None = None
    """The kernel's front end, with the keys of `model.front_end`. By default the model's."""
    bandwidth: Positive | None = None
    """The Gaussian kernel's bandwidth. By default the median distance among the first picks."""
    ridge: Positive = 0.01
    """This is added to the kernel matrix's diagonal."""
    epochs: Count = 10
    """The model makes this many passes over the picks in each round."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.learner == "model" and self.front_end:
            raise problem("it is for the learner kernel. Use model.front_end.", "front_end")
        return self

    def search(self, run: Run) -> Job:
        settings = self.fit_settings(run.seed) | {"classes": run.size.classes}
        model = run.study.model
        has_front_end = self.front_end or (isinstance(model, Mlp) and model.front_end)
        if self.learner == "kernel" or (self.learner == "auto" and has_front_end):
            return self._kernel_search(run, settings)
        for name in KERNEL_KEYS:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise run.refusal(f"{KEY}.{name}", "it is for a kernel. Set learner: kernel.")
        run.require_own_training(f"{KEY}.learner")
        self.require_of(run, run.facts, run.m)
        if model.closed_form:
            raise run.refusal(KEY, f"{model.name} is not trained in steps. Set learner: kernel.")
        settings |= {
            "kernel": None,
            "training": {"recipe": run.recipe(run.m), "epochs": self.epochs},
        }
        rounds = costs.pick_rounds(min(self.limit, run.m), self.growth)
        cost = on_one_core(run.scoring_cost(2 * rounds * run.m))
        inputs = {"initial": run.initial} | run.examples
        parts = [run.model, *run.optimizer_parts(), *run.risk_parts]
        return run.add("pick_to_learn", settings, inputs, cost, parts)

    def _kernel_search(self, run: Run, settings: dict[str, Any]) -> Job:
        self.require_of(run, None, run.m)
        dataset, size = run.dataset, run.size
        if self.front_end:
            _, dataset, size, _ = plan_features(
                run, run.study, run.m, self.front_end, f"{KEY}.front_end"
            )
        if isinstance(self.front_end, Pretrained):
            premise = f"The bounds hold only if {self.front_end.model} never saw these examples."
            run.tell(premise, is_warning=True)
        if (picks := run.rows(min(self.limit, run.m))) * run.rows(run.m) > MAX_KERNEL_NUMBERS:
            message = f"{picks:,} picks of {run.m:,} examples need over 16 GB. Lower it."
            raise run.refusal(f"{KEY}.{'stops' if self.stops else 'max_picks'}", message)
        settings |= {"kernel": self.stored("bandwidth", "ridge"), "training": None}
        stored = run.rows((size.pool_size or 0) + size.test_size)
        cost = costs.kernel(run.rows(run.m), picks, size.inputs, stored)
        inputs = {"sample": run.sample, "dataset": dataset}
        return run.add("pick_to_learn", settings, inputs, cost, run.risk_parts)
