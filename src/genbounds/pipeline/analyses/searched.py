"""A method whose costly job finds a deterministic predictor and counts its errors."""

from genbounds.pipeline.analyses.grid import OnGrid
from genbounds.pipeline.analyses.premises import premises
from genbounds.pipeline.jobs import Cost, Job
from genbounds.pipeline.run import Run


def on_one_core(cost: Cost) -> Cost:
    """An audit's replay then rounds as the job did."""
    return cost._replace(gpu_seconds=None, threads=1)


class Searched(OnGrid):
    def search(self, run: Run) -> Job:
        raise NotImplementedError

    def jobs(self, run: Run) -> list[Job]:
        found = self.search(run)
        trained = run.checkpoint if "initial" in found.inputs else None  # A kernel has no model.
        inputs = {"fit": found, "score": found} | run.examples
        inputs |= premises(run, self.key, 0, trained, getattr(self, "front_end", None))
        return [self.concluding(run, inputs, self.choices(run))]
