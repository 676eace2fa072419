"""The bound by disagreement, with the jobs of its surrogate and the hold-out bound beside it."""

import math
from typing import Literal

from genbounds.methods.disagreement import method
from genbounds.methods.hold_out.method import HoldOut
from genbounds.pipeline.analyses.certificates import Certifying, analysis_of
from genbounds.pipeline.analyses.code_length import CodeLength
from genbounds.pipeline.analyses.pick_to_learn import PickToLearn
from genbounds.pipeline.analyses.premises import premises
from genbounds.pipeline.analyses.searched import Searched
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run

SURROGATES: dict[str, type[Searched]] = {kind.key: kind for kind in (PickToLearn, CodeLength)}


class Disagreement(method.Disagreement, Certifying):
    __doc__ = method.Disagreement.__doc__

    surrogate: Literal["pick_to_learn", "code_length"] = "pick_to_learn"
    """The analysis that gives the certified predictor with which the network is compared. If the
    study lacks it, it runs with `delta: 0.025`. It must count at least as many `candidates`."""

    def jobs(self, run: Run) -> list[Job]:
        self.require_of(run, run.facts, run.size.test_size)
        kind = SURROGATES[self.surrogate]
        surrogate = (own := run.analysis(kind)) or kind(delta=0.025, candidates=self.candidates)
        (certified,) = surrogate.jobs(run)
        with self.refusing(run):
            paid = math.log(certified.settings["candidates"])
            self.require_surrogate(kind.key, surrogate.delta, paid)
        inputs = {"checkpoint": run.checkpoint, "dataset": run.dataset}
        inputs |= {"surrogate": certified, "predictor": surrogate.search(run)}
        front_end = getattr(surrogate, "front_end", None)
        inputs |= premises(run, self.key, None, run.checkpoint, front_end)
        cost = run.scoring_cost(run.size.test_size)._replace(gpu_seconds=None)
        job = self.concluding(run, inputs, {}, cost, stage="disagreement")
        beside = [] if run.analysis(HoldOut) else analysis_of(HoldOut)().jobs(run)
        return [job, *beside] if own else [job, certified, *beside]
