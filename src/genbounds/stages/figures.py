"""A study's figures, each as PNG and PDF."""

from genbounds.report.figures.style import FigureData, apply_style, name_crowded_lines, rendered
from genbounds.report.tables import Tables
from genbounds.stages.context import Context
from genbounds.store.atomic import write_bytes


def run(context: Context) -> None:
    settings, study = context.settings, (context.results_dir / context.job.outputs[0]).parents[1]
    tables = Tables(study / "tables", settings["tables"], settings["sweep"])
    files = [(columns, context.input(str(n))) for n, columns in enumerate(settings["runs"])]
    apply_style()
    for name in settings["figures"]:
        figure = getattr(context.module(name), name)(FigureData(tables, files))
        name_crowded_lines(figure)
        for kind in ("png", "pdf"):
            write_bytes(study / "figures" / f"{name}.{kind}", rendered(figure, kind))
