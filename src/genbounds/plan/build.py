"""The whole plan of a config: its runs, then each study's tables and figures, then the page."""

from itertools import product
from pathlib import Path
from typing import Any

from genbounds.config.dotted import Variety
from genbounds.config.load import Loaded
from genbounds.config.messages import ConfigError
from genbounds.config.sweep import Variant, resolved_study
from genbounds.layout import PAGE, workflow_root
from genbounds.plan.jobs import Cost, Job, Plan, StudyJobs
from genbounds.plan.planner import Planner
from genbounds.plan.run import Run
from genbounds.report.catalogue import ALWAYS, FIGURES, LONG_TABLES, PROVENANCE_FILES
from genbounds.report.published import reproduced_by

MOST_RUNS = 100_000


def build_plan(config: Loaded) -> Plan:
    """Raises ConfigError for whatever would make a job fail and can be known now."""
    planner = Planner(config)
    plan, pages = planner.plan, {}
    inputs: dict[str, Job] = {}
    for name, variants in config.studies.items():
        study = plan.studies[name] = _plan_study(planner, name, variants)
        tables, figures = plan.jobs[study.tables], plan.jobs[study.figures]
        inputs |= {f"{name}/tables": tables, f"{name}/figures": figures}
        pages[name] = {
            "config": resolved_study(variants),
            "sweep": tables.settings["sweep"],
            "tables": tables.settings["tables"],
            "captions": {figure: _caption(figure) for figure in figures.settings["figures"]},
            "cached": study.cached,
        }
    settings = {"studies": pages, "template": _template()}
    outputs = [PAGE, *(f"{name}/{file}" for name in pages for file in (PAGE, *PROVENANCE_FILES))]
    cost = Cost(5 + len(plan.jobs) / 1000)
    plan.report = planner.add(
        "report", "the page", settings, inputs, cost, readable=("", outputs)
    ).path
    return plan


def _plan_study(planner: Planner, name: str, variants: list[Variant]) -> StudyJobs:
    first = variants[0].settings
    if len(variants) * len(first.sizes) * len(first.seeds) > MOST_RUNS:
        raise ConfigError(name, "sweep", f"that is over {MOST_RUNS:,} runs. Split the study.")
    results: list[tuple[dict[str, Any], Job]] = []
    tables, figures = ["runs", "norms", "curves"], set(ALWAYS)
    variety = Variety([variant.settings for variant in variants])
    classes: dict[str, Any] = {}
    for variant, m, seed in product(variants, first.sizes, first.seeds):
        run = Run(planner, name, variant, m, seed, variety)
        results.append((run.columns, run.measured))
        classes[repr(variant.swept)] = [list(variant.cells().items()), run.shape.classes]
        for analysis in run.study.analyses.chosen().values():
            results += [(run.columns, job) for job in analysis.jobs(run)]
            tables += [table for table in analysis.tables if table not in tables]
            figures.update(analysis.figures(run))
    if all(variant.settings.model.closed_form for variant in variants):
        figures.remove("learning_curves")
    if "train.thermal_noise" in variants[0].swept:
        figures.add("thermal_noise")
    reproductions = [
        {"swept": variant.cells(), **reproduction}
        for variant in variants
        for reproduction in reproduced_by(variant.settings.model_dump(mode="json"))
    ]
    tables += ["slopes", *["published"] * bool(reproductions)]
    shared = {"sweep": list(variants[0].swept), "tables": tables}
    cost = Cost(5 + len(results) / 1000, 1000)

    drawn = [(columns, job) for columns, job in results if job.stage == "slices"]
    tabled = [(columns, job) for columns, job in results if job.stage != "slices"]
    files = [f"tables/{table}.csv" for table in tables]
    files += [f"tables/{table}.tex" for table in tables if table not in LONG_TABLES]
    settings, inputs = _numbered(tabled)
    settings |= shared | {"reproductions": reproductions, "classes": list(classes.values())}
    table_job = planner.add("tables", name, settings, inputs, cost, readable=(name, files))

    ordered = [figure for figure in FIGURES if figure in figures]
    files = [f"figures/{figure}.{kind}" for figure in ordered for kind in ("png", "pdf")]
    settings, inputs = _numbered(drawn)
    settings |= shared | {"figures": ordered}
    modules = {figure: FIGURES[figure].module for figure in ordered}
    inputs["tables"] = table_job
    figure_job = planner.add(
        "figures", name, settings, inputs, cost, modules, readable=(name, files)
    )
    cached = _ancestors(planner.plan, [job.path for _, job in results])
    return StudyJobs(table_job.path, figure_job.path, cached)


def _numbered(results: list[tuple[dict[str, Any], Job]]) -> tuple[dict[str, Any], dict[str, Job]]:
    """Input number i belongs to the run whose leading columns are ``runs[i]``."""
    inputs = {str(number): job for number, (_, job) in enumerate(results)}
    return {"runs": [columns for columns, _ in results]}, inputs


def _ancestors(plan: Plan, paths: list[str]) -> list[str]:
    found: set[str] = set()
    while paths:
        path = paths.pop()
        if path not in found:
            found.add(path)
            paths += plan.jobs[path].inputs.values()
    return sorted(found)


def caption_file(figure: str) -> str:
    return str(workflow_root() / "workflow" / "report" / f"{figure}.rst")


def _caption(figure: str) -> str:
    return " ".join(Path(caption_file(figure)).read_text(encoding="utf-8").split())


def _template() -> str:
    """Part of the report's settings, so that an edit to it remakes the page."""
    return (workflow_root() / "workflow" / "report" / "page.html").read_text(encoding="utf-8")
