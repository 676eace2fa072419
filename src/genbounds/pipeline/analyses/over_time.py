"""A study's bounds and certificates at each snapshot of its training."""

from collections.abc import Iterator

from genbounds.certificates.row import CertificateCells
from genbounds.measures.bounds import BoundRow
from genbounds.measures.measurement import RunRow
from genbounds.pipeline.analyses.base import Analysis, Routed
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.report.declarations import Figure, Route, Table, columns_of


def _over_time(name: str, row_type: type, position: int) -> Table:
    return Table(
        f"{name}_over_time", ("epoch", *columns_of(row_type)), position=position, latex=False
    )


RUNS_OVER_TIME = _over_time("runs", RunRow, 81)
INTO = {name: f"{name}_over_time" for name in ("bounds", "certificates")}
OVER_TIME_FIGURE = Figure(
    "over_time",
    "Over training time",
    RUNS_OVER_TIME.name,
    position=25,
    drawn_by="over_time:over_time",
    main=True,
)


def moments(run: Run) -> Iterator[tuple[int | None, Run]]:
    """The run at each snapshot, with its epoch, and then at its end."""
    for epoch in sorted(run.study.train.snapshot_epochs()):
        yield epoch, run.at_snapshot(epoch)
    yield None, run


def errors_over_time(run: Run) -> list[Routed]:
    into = {"runs": RUNS_OVER_TIME.name}
    return [Routed(then.measured, Route(into, epoch)) for epoch, then in moments(run)]


class OverTime(Analysis):
    """Repeats the study's `margin_bounds`, `pac_bayes` and `hold_out` at each of `train.snapshots`,
    in `bounds_over_time.csv` and `certificates_over_time.csv`."""

    key = "over_time"
    tables = (
        RUNS_OVER_TIME,
        _over_time("bounds", BoundRow, 82),
        _over_time("certificates", CertificateCells, 83),
    )
    figures = (OVER_TIME_FIGURE,)

    def jobs(self, run: Run) -> list[Routed]:
        run.require_own_training("analyses.over_time")
        if not run.study.train.snapshot_epochs():
            message = (
                "over_time needs saved weights. List some epochs before the last, as [1, 2, 5]."
            )
            raise run.refusal("train.snapshots", message)
        repeated = [k for k in run.context.analyses if isinstance(k, Analysis) and k.at_snapshots]
        return errors_over_time(run) + [
            Routed(job, Route(INTO, epoch))
            for epoch, then in moments(run)
            for analysis in repeated
            for job in analysis.jobs(then)
            if isinstance(job, Job)
        ]
