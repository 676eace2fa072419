"""Training and test error in the course of training."""

from genbounds.measures.paths import TrajectoryRow
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.report.declarations import Figure, Table, columns_of


class Trajectory(Analysis):
    """The errors at each of `train.snapshots` and at the end, in `trajectory.csv`."""

    key = "trajectory"
    tables = (Table("trajectory", columns_of(TrajectoryRow), position=80),)
    figures = (
        Figure(
            "trajectory",
            "Errors and bounds during training",
            "trajectory",
            position=190,
            drawn_by="paths:trajectory",
        ),
    )

    def jobs(self, run: Run) -> list[Job]:
        run.require_own_training("analyses.trajectory")
        if not run.study.train.snapshots:
            message = "trajectory scores saved weights. List some epochs, as in [1, 2, 5]."
            raise run.refusal("train.snapshots", message)
        networks = len(run.study.train.snapshots) + 1
        cost = run.scoring_cost(networks * (run.m + run.size.test_size))
        return [run.add("trajectory", None, run.trained_and_data, cost, [run.model])]
