"""Write the page for all studies, and each study's own page and provenance."""

import json
from pathlib import Path

import msgspec

from genbounds.core.atomic import write_text
from genbounds.pipeline.analyses.registry import FIGURES, TABLES
from genbounds.pipeline.publishing import publishing
from genbounds.pipeline.readable import ReportSettings
from genbounds.report.page import render_page, study_section
from genbounds.report.provenance import write_provenance
from genbounds.report.summary import summary_of
from genbounds.report.tables import Tables
from genbounds.store.layout import OUT_OF_DATE, PAGE, SHOWN_FIGURES, SUMMARY

with publishing(ReportSettings) as job:
    root, template, sections = Path(job.plan.results_dir), job.settings.template, {}
    for study in job.settings.studies:
        folder = root / study.name
        stamps = [job.planned.inputs[f"{study.name}/{stage}"] for stage in ("tables", "figures")]
        write_provenance(root, study.name, study.config, study.cached, stamps)
        declared = [TABLES[name] for name in study.tables]
        has_groups = study.config["data"].get("groups") is not None
        tables = Tables(folder / "tables", declared, study.sweep, study.listed, has_groups)
        shown = json.loads((folder / SHOWN_FIGURES).read_text(encoding="utf-8"))
        captions = {name: f"{study.captions[name]} {end}" for name, end in shown.items()}
        summary = summary_of(tables, study.config, study.warnings)
        write_text(folder / SUMMARY, msgspec.json.encode(summary).decode())
        figures = [FIGURES[name] for name in shown]
        sections[study.name] = study_section(
            folder, tables, figures, captions, study.config, summary
        )
        write_text(folder / PAGE, render_page(template, [sections[study.name]], up="../"))
        (folder / OUT_OF_DATE).unlink(missing_ok=True)
    others = {page.parent.name for page in root.glob(f"*/{PAGE}")} - set(sections)
    write_text(root / PAGE, render_page(template, [*sections.values()], others=sorted(others)))
