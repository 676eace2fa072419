"""Plan the complexity measures, built in or the user's own, and say what the report shows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, field_validator

from genbounds.core.errors import suggestion
from genbounds.core.settings import OWN_CODE, Distinct, problem
from genbounds.measures.bounds import bound_quantity
from genbounds.measures.complexity.catalogue import FORMULAS, GROUPS, SYMBOLS, module_of
from genbounds.measures.complexity.rows import MeasureRow
from genbounds.measures.settings import MeasureOptions, MeasureSettings, WithLoss
from genbounds.pipeline.analyses.base import Routed
from genbounds.pipeline.analyses.over_time import (
    OVER_TIME_FIGURE,
    RUNS_OVER_TIME,
    FollowsTraining,
    at_each_snapshot,
)
from genbounds.pipeline.analyses.ranking import RANKING_FIGURE, RANKING_TABLES
from genbounds.pipeline.analyses.validity import TRIAL
from genbounds.pipeline.job_maker import Part
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.report.about_validity import claimed
from genbounds.report.briefs import even, over_seeds, some_sizes
from genbounds.report.declarations import (
    TRAINED,
    Brief,
    Figure,
    Graded,
    Quantity,
    Table,
    Term,
    columns_of,
)
from genbounds.report.tables import RUN, Tables

if TYPE_CHECKING:
    from pandas import DataFrame


def _at_end(tables: Tables) -> "DataFrame":
    rows = tables.converged("measures")
    return rows[~(rows["epoch"] < rows.groupby(RUN)["epoch"].transform("max"))]


def _graded(tables: Tables) -> Iterator[Graded]:
    rows = _at_end(tables).merge(tables["runs"][[*RUN, "test_error"]], on=RUN)
    names = rows["measure"]
    if "bounds" in tables:
        bounds = map(bound_quantity, tables["bounds"]["bound"], tables["bounds"]["margin_rule"])
        names = names.mask(names.isin(set(bounds)), names + " (measure)")
    yield Graded(rows, names, rows["value"], False, TRAINED, rows["test_error"], bounds_error=False)
    # Most built-in measures are divided by √m, which by itself orders most pairs of sizes rightly.
    is_own = ~rows["measure"].isin(FORMULAS) & ~names.isin(claimed(tables))
    if len(own := rows[is_own]) and own["m"].nunique() > 1:
        scaled = own["value"] / own["m"] ** 0.5
        yield Graded(own, names[is_own] + "/√m", scaled, False, TRAINED, own["test_error"], False)


def _quantities(tables: Tables) -> Iterator[Quantity]:
    rows = _at_end(tables)
    yield Quantity(rows, list(rows["measure"] + " (measure)"), rows["value"], sloped=False)


def _brief(tables: Tables) -> Brief:
    """List each measure, with a column for each of a few sizes."""
    rows = _at_end(tables).astype({"value": float})
    sizes, groups = some_sizes(rows["m"]), {}
    for variant, own in rows.groupby("variant", sort=False):
        groups[variant] = [
            [name, *even(values.groupby("m")["value"].mean().reindex(sizes).tolist())]
            for name, values in own.groupby("measure", sort=False)
        ]
    caption = "Complexity measures at the end of training. None is a bound on the error."
    return Brief(["m", *(f"{m:,}" for m in sizes)], groups, caption + over_seeds(rows), left=1)


def _terms(tables: Tables) -> Iterator[Term]:
    names = tables["measures"]["measure"].unique()
    if built_in := [name for name in names if name in FORMULAS]:
        formulas = "; ".join(f"{name}: {FORMULAS[name]}" for name in built_in)
        source = "Most are from Jiang et al. (2020), arXiv:1912.02178."
        counted = " Here m is the number of rows, and not of groups." if tables.has_groups else ""
        yield Term("Complexity measures", SYMBOLS + counted, formulas, source)
    for name in (name for name in names if name not in FORMULAS):
        yield Term(name, "Your own function. As name/√m, it is also ranked after division by √m.")


COLUMNS = (*columns_of(MeasureRow), "epoch")
MEASURES = Table(
    "measures",
    COLUMNS,
    position=15,
    quantities=_quantities,
    graded=_graded,
    brief=_brief,
    terms=_terms,
)
INTO = {"measures": "measures"}
FORWARD_PASSES = {"cheap": 10, "noise": 40, "sharpness": 100, "curvature": 200}


def training_loss(run: Run) -> dict[str, Any]:
    return {"loss": run.loss, "loss_bound": run.study.train.loss_bound}


def own_job(run: Run, settings: WithLoss, function: Part, claims: bool, passes: int) -> Job:
    """Plan one call of a user's bound or measure, which gets its model on the CPU.

    If it ``claims`` to bound the risk, the job scores the test set too.
    """
    inputs = run.examples if claims else run.training_data
    inputs |= {"checkpoint": run.checkpoint, "measured": run.measured}
    cost = run.scoring_cost(passes * run.m + claims * run.size.test_size)
    parts = [run.model, function, *(run.risk_parts if claims else ())]
    return run.add("own_measure", settings, inputs, cost._replace(gpu_seconds=None), parts)


def _is_followed(run: Run) -> bool:
    return bool(run.study.train.snapshots or run.snapshots)


class Measures(MeasureOptions, FollowsTraining):
    """Complexity measures at the end of training and at each of `train.snapshots`, in
    `measures.csv`. `ranking.csv` ranks them, with the study's bounds and certificates."""

    key = "measures"
    streams = True
    tables = (MEASURES, RUNS_OVER_TIME, *TRIAL, *RANKING_TABLES)
    figures = (RANKING_FIGURE, OVER_TIME_FIGURE)

    names: Annotated[list[str], Distinct] | None = None
    """The [built-in measures](measures.md) to evaluate. By default all are evaluated."""
    own: Annotated[list[str], Distinct] = Field([])
    """Your own measures, each as `file.py:name`."""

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
        return jobs + self.errors_over_time(run) if _is_followed(run) else jobs

    def _jobs_at(self, run: Run, epoch: float | None) -> Iterator[Routed]:
        """A job evaluates its whole group, so that asking for one more of it reruns nothing."""
        inputs = run.training_data | {"checkpoint": run.checkpoint}
        shared: dict[str, Any] = {**training_loss(run), "seed": run.seed}
        # With groups there are more rows than m.
        examples = self.examples if run.is_grouped else min(self.examples, run.m)
        settings = MeasureSettings(**shared, delta=self.delta, examples=examples)
        for group, members in GROUPS.items():
            if self.names is None or not members.keys().isdisjoint(self.names):
                rows = run.m if group in ("cheap", "noise") else settings.examples
                cost = run.scoring_cost(FORWARD_PASSES[group] * rows)
                modules = (module_of(group),)
                job = run.add("complexity", settings, inputs, cost, [run.model], modules)
                yield Routed(job, run.route(INTO, epoch, self.names))
        for written in self.own:
            part, asks = run.own_measure("analyses.measures.own", written)
            claim: dict[str, Any] = {"delta": self.delta} if "delta" in asks else {}
            own = MeasureSettings(**shared, **claim)
            job = own_job(run, own, part, bool(claim), FORWARD_PASSES["cheap"])
            yield Routed(job, run.route(INTO if epoch else INTO | {"claims": "claims"}, epoch))

    def tables_for(self, run: Run) -> list[Table]:
        left_out = [*([] if _is_followed(run) else [RUNS_OVER_TIME]), *([] if self.own else TRIAL)]
        return [table for table in self.tables if table not in left_out]

    def figures_for(self, run: Run) -> list[Figure]:
        return [*self.figures] if run.snapshots else [RANKING_FIGURE]
