"""Write the page for all studies, and each study's own page and provenance."""

from pathlib import Path
from typing import TYPE_CHECKING

from genbounds.core.atomic import write_text
from genbounds.pipeline.analyses.registry import FIGURES, TABLES
from genbounds.pipeline.publishing import publishing
from genbounds.pipeline.readable import ReportSettings
from genbounds.report.page import render_page, study_section
from genbounds.report.provenance import write_provenance
from genbounds.report.tables import Tables
from genbounds.store.layout import OUT_OF_DATE, PAGE

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with publishing(snakemake, ReportSettings) as job:
    root, template, sections = Path(job.plan.results_dir), job.settings.template, {}
    for study in job.settings.studies:
        folder = root / study.name
        stamps = [job.planned.inputs[f"{study.name}/{stage}"] for stage in ("tables", "figures")]
        write_provenance(root, study.name, study.config, study.cached, stamps)
        tables = Tables(
            folder / "tables", [TABLES[name] for name in study.tables], study.sweep, study.listed
        )
        figures = [FIGURES[name] for name in study.captions]
        sections[study.name] = study_section(
            folder, tables, figures, study.captions, study.config, study.warnings
        )
        write_text(folder / PAGE, render_page(template, [sections[study.name]], up="../"))
        (folder / OUT_OF_DATE).unlink(missing_ok=True)
    others = {page.parent.name for page in root.glob(f"*/{PAGE}")} - set(sections)
    write_text(root / PAGE, render_page(template, [*sections.values()], others=sorted(others)))
