"""Plan the built-in complexity measures and the user's own, and their ranking."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field, field_validator

from genbounds.core.errors import suggestion
from genbounds.core.settings import OWN_CODE, Distinct, problem
from genbounds.measures.complexity.catalogue import FORMULAS, GROUPS, module_of
from genbounds.measures.complexity.rows import MeasureRow
from genbounds.measures.settings import MeasureOptions, MeasureSettings, TrainingLoss
from genbounds.pipeline.analyses.base import Routed
from genbounds.pipeline.analyses.over_time import (
    OVER_TIME_FIGURE,
    RUNS_OVER_TIME,
    FollowsTraining,
    at_each_snapshot,
)
from genbounds.pipeline.analyses.ranking import RANKING_FIGURE, RANKING_TABLES
from genbounds.pipeline.job_maker import Part
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.report import about_measures
from genbounds.report.declarations import Figure, Route, Table, columns_of

MEASURES = Table(
    "measures",
    (*columns_of(MeasureRow), "epoch"),
    position=15,
    graded=about_measures.graded,
    brief=about_measures.brief,
    terms=about_measures.terms,
)
INTO = {"measures": "measures"}
FORWARD_PASSES = {"cheap": 10, "noise": 40, "sharpness": 100, "curvature": 200}


def training_loss(run: Run) -> dict[str, Any]:
    return {"loss": run.loss, "loss_bound": run.study.train.loss_bound}


def own_job(run: Run, stage: str, settings: TrainingLoss, function: Part, passes: int) -> Job:
    """Plan one call of a user's bound or measure, which gets its model on the CPU."""
    inputs = run.training_data | {"checkpoint": run.checkpoint, "measured": run.measured}
    cost = run.scoring_cost(passes * run.m)._replace(gpu_seconds=None)
    return run.add(stage, settings, inputs, cost, [run.model, function])


class Measures(MeasureOptions, FollowsTraining):
    """Complexity measures at the end of training and at each of `train.snapshots`, in
    `measures.csv`. `ranking.csv` ranks them, with the study's bounds and certificates."""

    key = "measures"
    tables = (MEASURES, RUNS_OVER_TIME, *RANKING_TABLES)
    figures = (RANKING_FIGURE, OVER_TIME_FIGURE)

    names: Annotated[list[str], Distinct] | None = None
    """The [built-in measures](measures.md) to evaluate. By default all."""
    own: Annotated[list[str], Distinct] = Field([])
    """Your own, each as `file.py:name`."""

    @field_validator("names", "own", mode="before")
    @classmethod
    def _one_or_more(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given

    @field_validator("names")
    @classmethod
    def _known(cls, names: list[str] | None) -> list[str] | None:
        for name in (name for name in names or () if name not in FORMULAS):
            hint = "List it under own." if ".py:" in name else suggestion(name, FORMULAS)
            raise problem(f"{name!r} is no built-in measure. {hint}")
        return names

    @field_validator("own")
    @classmethod
    def _named_apart(cls, own: list[str]) -> list[str]:
        names = [written.rpartition(":")[2] for written in own]
        for written, name in zip(own, names, strict=True):
            if not OWN_CODE.fullmatch(written):
                raise problem(f"{written!r} names no function. Write file.py:name.")
            if name in FORMULAS or names.count(name) > 1:
                raise problem(f"two measures are called {name}. Rename your function.")
        return own

    def jobs(self, run: Run) -> list[Routed]:
        if not run.facts.parameters:
            raise run.refusal("analyses.measures", "this model has no weights. Remove it.")
        jobs = [job for epoch, then in at_each_snapshot(run) for job in self._jobs_at(then, epoch)]
        return jobs + self.errors_over_time(run) if run.study.train.snapshots else jobs

    def _jobs_at(self, run: Run, epoch: int | None) -> Iterator[Routed]:
        """A job evaluates its whole group, so that asking for one more of it reruns nothing."""
        inputs = run.training_data | {"checkpoint": run.checkpoint}
        shared: dict[str, Any] = {**training_loss(run), "seed": run.seed}
        settings = MeasureSettings(**shared, delta=self.delta, examples=min(self.examples, run.m))
        for group, members in GROUPS.items():
            if self.names is None or not members.keys().isdisjoint(self.names):
                rows = run.m if group in ("cheap", "noise") else settings.examples
                cost = run.scoring_cost(FORWARD_PASSES[group] * rows)
                job = run.add(
                    "complexity", settings, inputs, cost, [run.model], (module_of(group),)
                )
                yield Routed(job, Route(INTO, epoch, self.names))
        for written in self.own:
            part, passes = (
                run.own_measure("analyses.measures.own", written),
                FORWARD_PASSES["cheap"],
            )
            job = own_job(run, "own_measure", MeasureSettings(**shared), part, passes)
            yield Routed(job, Route(INTO, epoch))

    def tables_for(self, run: Run) -> list[Table]:
        return [k for k in self.tables if run.study.train.snapshots or k is not RUNS_OVER_TIME]

    def figures_for(self, run: Run) -> list[Figure]:
        return [*self.figures] if run.study.train.snapshot_epochs() else [RANKING_FIGURE]
