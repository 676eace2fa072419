"""Follow training over time, by repeating a run's jobs at each of its snapshots."""

from collections.abc import Iterator, Sequence

from genbounds.measures.bounds import BoundRow
from genbounds.measures.measurement import RunRow
from genbounds.pipeline.analyses.base import Analysis, Routed
from genbounds.pipeline.analyses.certificates import CERTIFICATES
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.report.declarations import Derived, Figure, StudyFacts, Table, columns_of
from genbounds.report.tables import Tables


def _over_time(name: str, columns: Sequence[str], position: int) -> Table:
    return Table(f"{name}_over_time", ("epoch", *columns), position=position, latex=False)


RUNS_OVER_TIME = _over_time("runs", columns_of(RunRow), 81)
INTO = {name: f"{name}_over_time" for name in ("bounds", "certificates")}
OVER_TIME_FIGURE = Figure(
    "over_time", "Over training time", "runs_over_time", position=25, drawn_in="paths", main=True
)
TRAJECTORY_COLUMNS = ("passes", "train_error", "test_error")


def at_each_snapshot(run: Run) -> Iterator[tuple[float | None, Run]]:
    """Yield each snapshot's epoch with the run as it was then, and last None with the run."""
    for epoch in run.snapshots:
        yield epoch, run.at_snapshot(epoch)
    yield None, run


class FollowsTraining(Analysis):
    """An analysis that needs the errors at each snapshot, in `runs_over_time.csv`."""

    def errors_over_time(self, run: Run) -> list[Routed]:
        """Plan that table's rows, unless an earlier analysis of this run has done so."""
        if run.analysis(FollowsTraining) is not self:
            return []
        into = {"runs": RUNS_OVER_TIME.name}
        return [
            Routed(then.measured, run.route(into, epoch)) for epoch, then in at_each_snapshot(run)
        ]


class OverTime(FollowsTraining):
    """Repeats the study's `margin_bounds`, `pac_bayes` and `hold_out` at each of `train.snapshots`
    or at each earlier checkpoint, in `bounds_over_time.csv` and `certificates_over_time.csv`."""

    key = "over_time"
    takes_targets = streams = True
    tables = (
        RUNS_OVER_TIME,
        _over_time("bounds", columns_of(BoundRow), 82),
        _over_time("certificates", CERTIFICATES.columns, 83),
    )
    figures = (OVER_TIME_FIGURE,)

    def jobs(self, run: Run) -> list[Routed]:
        if not (run.snapshots or run.entry):
            message = (
                "over_time needs saved weights. List some epochs before the last, as [1, 2, 5]."
            )
            raise run.refusal("train.snapshots", message)
        repeated = [k for k in run.context.analyses if isinstance(k, Analysis) and k.at_snapshots]
        return self.errors_over_time(run) + [
            Routed(job, run.route(INTO, epoch))
            for epoch, then in at_each_snapshot(run)
            for analysis in repeated
            for job in analysis.jobs(then)
            if isinstance(job, Job)
        ]


def _trajectory(tables: Tables, facts: StudyFacts) -> Derived:
    rows = tables[RUNS_OVER_TIME.name].dropna(subset="test_error")
    leading = ["m", "seed", *tables.sweep]
    rows = rows.assign(passes=rows["epoch"])[[*leading, *TRAJECTORY_COLUMNS]]
    return Derived(leading, rows.to_dict("records"))


class Trajectory(FollowsTraining):
    """The errors of `runs_over_time.csv` alone, in `trajectory.csv` and in a figure that also
    shows any private-prior bounds. It repeats no bound."""

    key = "trajectory"
    takes_targets = streams = True
    tables = (RUNS_OVER_TIME, Table(key, TRAJECTORY_COLUMNS, position=80, derive=_trajectory))
    figures = (Figure(key, "Errors and bounds during training", position=190, drawn_in="paths"),)

    def jobs(self, run: Run) -> list[Routed]:
        if not (run.study.train.snapshots or run.entry):
            message = "trajectory scores saved weights. List some epochs, as in [1, 2, 5]."
            raise run.refusal("train.snapshots", message)
        return self.errors_over_time(run)
