"""The whole plan of a config: its runs, then each study's tables and figures, then the page."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count, product
from pathlib import Path
from typing import Any

from genbounds.core.errors import GenboundsError
from genbounds.data.sampling import GivenRows
from genbounds.pipeline.analyses.base import Analysis, Routed
from genbounds.pipeline.analyses.registry import by_name
from genbounds.pipeline.analyses.runs import PUBLISHED, Runs
from genbounds.pipeline.config.load import Loaded
from genbounds.pipeline.config.sweep import Variant, resolved_study
from genbounds.pipeline.data_jobs import plan_data
from genbounds.pipeline.files import Contents
from genbounds.pipeline.job_maker import JobMaker
from genbounds.pipeline.jobs import Cost, Job, JobOptions, Plan, StudyJobs
from genbounds.pipeline.keys import hashed_form
from genbounds.pipeline.planner import Planner, Readable
from genbounds.pipeline.published import reproduced_by
from genbounds.pipeline.readable import FiguresSettings, ReportSettings, StudyPage, TablesSettings
from genbounds.pipeline.run import Run, RunContext
from genbounds.pipeline.settings.dotted import VariantCounter
from genbounds.pipeline.settings.manifest import Entry
from genbounds.pipeline.settings.messages import ConfigError
from genbounds.pipeline.settings.study import ALL
from genbounds.report.declarations import Figure, Route, StudyFacts, Table
from genbounds.report.validity import UNKNOWN_POOL
from genbounds.store.layout import PAGE, PROVENANCE_FILES, workflow_root

FAILED = (
    "The analysis {} failed on some or all runs, so the tables and figures lack those results. "
    "The logs say why; mend that and run again."
)

Result = tuple[dict[str, Any], Job]
"""A job, after the columns that name its run."""


def _style_files(planner: Planner, written: str | None) -> dict[str, Contents]:
    """Find the style's file, unless Matplotlib has a style of that name."""
    if written is None:
        return {}
    from matplotlib.style import available

    if written in (*available, "default"):
        return {}
    try:
        return {"style": planner.user_file(written)[1]}
    except GenboundsError as error:
        message = f"it is no style of Matplotlib, and {error}"
        raise ConfigError(None, "figures.style", message) from error


class _Untrained(Exception):
    """A run has no measured network, so its study gets no tables."""


@dataclass
class _Gathered:
    """What the analyses of a study's runs ask for."""

    rows: list[Result] = field(default_factory=list)
    routes: dict[str, Route] = field(default_factory=dict)
    arrays: list[Result] = field(default_factory=list)
    tables: dict[str, Table] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)
    modules: set[str] = field(default_factory=set)
    """Those of the declarations, which the report runs too."""
    facts: StudyFacts = field(default_factory=lambda: StudyFacts([], []))
    warnings: dict[str, None] = field(default_factory=dict)
    """For the page, each once."""

    def add(self, run: Run, analysis: Analysis, finished_only: bool) -> None:
        if not (run.risk.has_classes or analysis.takes_targets):
            labels = "real targets" if run.risk.target_range else "tokens"
            message = f"it is defined only for classes, and the risk is about {labels}."
            raise run.refusal(f"analyses.{analysis.key}", f"{message} Remove it.")
        if run.is_streamed and not analysis.streams:
            message = "it holds all examples in memory, and these are too many."
            raise run.refusal(f"analyses.{analysis.key}", f"{message} Use fewer, or a front end.")
        uses = [k if isinstance(k, Routed) else (k, None) for k in analysis.jobs(run)]
        jobs, figure_jobs = [job for job, _ in uses], analysis.figure_jobs(run)
        if finished_only and not all(map(run.planner.plan.finished, [*jobs, *figure_jobs])):
            if isinstance(analysis, Runs):
                raise _Untrained
            self.warnings[FAILED.format(analysis.key)] = None
            if not (uses := [use for use in uses if run.planner.plan.finished(use[0])]):
                return
        else:
            self.arrays += [(run.columns, job) for job in figure_jobs]
            self.figures |= {figure.name: figure for figure in analysis.figures_for(run)}
        for job, route in uses:
            if route:
                self.routes[str(len(self.rows))] = route
            self.rows.append((run.columns, job))
        self.tables |= {table.name: table for table in analysis.tables_for(run)}
        self.modules.add(type(analysis).__module__)


def build_plan(config: Loaded, finished_only: bool = False) -> Plan:
    """Raises ConfigError for whatever would make a job fail and can be known now.

    With ``finished_only``, it reports on the cached results that there are, and plans no others.
    """
    shared = config.options.model_dump(include={"device", "checkpoint_seconds", "mirrors"})
    plan = Plan(str(config.results_dir), JobOptions(**shared, data_dir=str(config.data_dir)))
    planner, pages = Planner(plan, config.folders), []
    style = config.options.figures.style
    for name, variants in config.studies.items():
        with suppress(_Untrained):
            found = _gather(planner, name, variants, finished_only)
            pages.append(_plan_study(planner, name, variants, found, style))

    inputs: dict[str, Job] = {}
    for name, study in plan.studies.items():
        inputs[f"{name}/tables"] = plan.jobs[study.tables]
        inputs[f"{name}/figures"] = plan.jobs[study.figures]
    outputs = [f"{name}/{file}" for name in plan.studies for file in (PAGE, *PROVENANCE_FILES)]
    template = report_file("page.html").read_text(encoding="utf-8")
    settings, cost = hashed_form(ReportSettings(pages, template)), Cost(5 + len(plan.jobs) / 1000)
    readable = Readable("", [PAGE, *outputs])
    plan.report = planner.add("report", "the page", settings, inputs, cost, readable=readable).path
    return plan


def _gather(planner: Planner, name: str, variants: list[Variant], finished_only: bool) -> _Gathered:
    found, counter = _Gathered(), VariantCounter([variant.settings for variant in variants])
    for variant in variants:
        study, swept = variant.settings, variant.cells()
        analyses = [Runs(), *study.analyses.chosen()]
        context = RunContext(name, study, analyses, swept, counter)
        for run in _runs(planner, context, variant.entries):
            for analysis in analyses:
                found.add(run, analysis, finished_only)
        found.facts.classes.append((swept, run.size.classes))
        found.facts.test_sizes.append((swept, run.size.test_size))
        if (pool := run.size.pool_size) is not None:
            pool = pool if run.independent and not run.entry else UNKNOWN_POOL
            found.facts.pools[:] = sorted({*found.facts.pools, pool})
        found.facts.chosen.update({k.key: k.model_dump() for k in analyses if k.shapes_tables})
        found.warnings |= dict.fromkeys(study.premises())
        for point in reproduced_by(run.study.model_dump(mode="json")):
            found.facts.published.append((swept, point))
            found.tables[PUBLISHED.name] = PUBLISHED
    return found


def _runs(planner: Planner, context: RunContext, entries: Sequence[Entry]) -> Iterator[Run]:
    """List a variant's runs: one for each size and seed, or for each network in its manifest."""
    study, maker = context.study, JobMaker(planner, context.study_name, context.study_name)
    if entries or ALL in study.sizes:
        pool = plan_data(maker, study, 0).size.pool_size
        assert pool is not None
        if entries:
            return _listed(maker, context, entries, pool)
        sizes = sorted({pool if m == ALL else m for m in study.sizes})
        context = replace(context, study=study.model_copy(update={"sizes": sizes}))
    return (Run(planner, context, *run) for run in product(context.study.sizes, study.seeds))


def _listed(
    maker: JobMaker, context: RunContext, entries: Sequence[Entry], pool: int
) -> Iterator[Run]:
    """List a manifest's runs. A network without a seed gets the first that is free."""
    runs: dict[tuple[int, int], Entry] = {}
    seeds: dict[int, Iterator[int]] = defaultdict(count)
    for entry in sorted(entries, key=lambda entry: entry.seed is None):
        with maker.about("checkpoints"):
            m = len(GivenRows(pool, entry.rows).indices()) if entry.rows else pool
        free = (seed for seed in seeds[m] if (m, seed) not in runs)
        seed = next(free) if entry.seed is None else entry.seed
        twin = runs.setdefault((m, seed), entry)
        if entry.found_as:
            maker.tell(f"{entry.found_as} has the seed {seed}.")
        if twin is not entry:
            raise maker.refusal(
                "checkpoints",
                f"lines {twin.line} and {entry.line} have the same size, seed and settings. Add a "
                "column that tells them apart.",
            )
    return (Run(maker.planner, context, *run, runs[run]) for run in sorted(runs))


def _plan_study(
    planner: Planner, name: str, variants: list[Variant], found: _Gathered, style: str | None
) -> StudyPage:
    tables, figures = by_name(found.tables.values()), by_name(found.figures.values())
    sweep, listed = list(variants[0].cells()), list(variants[0].listed)
    cost = Cost(5 + len(found.rows) / 1000, 1000)

    files = [f"tables/{table}.csv" for table in tables]
    files += [f"tables/{table.name}.tex" for table in tables.values() if table.latex]
    runs, inputs = _numbered(found.rows)
    table_job = planner.add(
        "tables",
        name,
        hashed_form(TablesSettings(list(tables), sweep, listed, runs, found.facts, found.routes)),
        inputs,
        cost,
        modules=tuple(sorted(found.modules)),
        readable=Readable(name, files),
    )

    files = [f"figures/{figure}.{kind}" for figure in figures for kind in ("png", "pdf")]
    drawings = {figure.drawing.partition(":")[0] for figure in figures.values()}
    runs, inputs = _numbered(found.arrays)
    figure_job = planner.add(
        "figures",
        name,
        hashed_form(FiguresSettings(list(figures), list(tables), sweep, listed, runs, style)),
        inputs | {"tables": table_job},
        cost,
        files=_style_files(planner, style),
        modules=tuple(sorted(found.modules | drawings)),
        readable=Readable(name, files),
    )

    cached = _ancestors(planner.plan, (job for _, job in [*found.rows, *found.arrays]))
    planner.plan.studies[name] = StudyJobs(table_job.path, figure_job.path, cached)
    captions = {
        figure.name: " ".join(caption_file(figure).read_text(encoding="utf-8").split())
        for figure in figures.values()
    }
    told = planner.plan.notices.get(name, {})
    warnings = [*found.warnings, *(text for text, is_warning in told.items() if is_warning)]
    config = resolved_study(variants)
    return StudyPage(name, config, list(tables), sweep, listed, captions, cached, warnings)


def _numbered(results: list[Result]) -> tuple[list[dict[str, Any]], dict[str, Job]]:
    inputs = {str(number): job for number, (_, job) in enumerate(results)}
    return [columns for columns, _ in results], inputs


def _ancestors(plan: Plan, jobs: Iterable[Job]) -> list[str]:
    waiting, found = [job.path for job in jobs], set()
    while waiting:
        path = waiting.pop()
        if path not in found:
            found.add(path)
            waiting += plan.jobs[path].inputs.values()
    return sorted(found)


def report_file(name: str) -> Path:
    return workflow_root() / "workflow" / "report" / name


def caption_file(figure: Figure) -> Path:
    return report_file(f"{figure.caption or figure.name}.rst")
