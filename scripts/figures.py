"""Draw a study's figures from its tables."""

import json

from genbounds.core.atomic import write_text
from genbounds.pipeline.analyses.registry import FIGURES, TABLES
from genbounds.pipeline.publishing import publishing
from genbounds.pipeline.readable import FiguresSettings
from genbounds.report.figures.writing import write_figures
from genbounds.report.tables import Tables
from genbounds.store.layout import SHOWN_FIGURES

with publishing(FiguresSettings) as job:
    settings, folder = job.settings, job.plan.resolve(job.planned.outputs[0]).parent
    declared = [TABLES[name] for name in settings.tables]
    tables = Tables(folder.with_name("tables"), declared, settings.sweep, settings.listed)
    files = [(run, job.file(str(n))) for n, run in enumerate(settings.runs)]
    style = next(iter(job.planned.files.get("style", ())), settings.style)
    shown = write_figures(folder, [FIGURES[k] for k in settings.figures], tables, files, style)
    write_text(folder.parent / SHOWN_FIGURES, json.dumps(shown))
