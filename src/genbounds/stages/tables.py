"""A study's tables: the rows of all its jobs, and the slopes and comparisons that follow."""

from genbounds.arrays import Row
from genbounds.report.catalogue import EMPTY_COLUMNS
from genbounds.report.comparison import published_rows
from genbounds.report.latex import latex_table
from genbounds.report.scorecard import scorecard_rows
from genbounds.report.slopes import slope_rows
from genbounds.report.tables import Tables, csv_text, variant_label
from genbounds.stages.context import Context
from genbounds.store.atomic import write_text

DERIVED: dict[str, list[str]] = {"slopes": [], "published": ["m"], "scorecard": []}
"""The tables that follow from the others, with their leading columns."""


def run(context: Context) -> None:
    settings = context.settings
    folder, sweep = (context.results_dir / context.job.outputs[0]).parent, settings["sweep"]
    gathered: dict[str, list[Row]] = {name: [] for name in settings["tables"]}
    for number, columns in enumerate(settings["runs"]):
        for name, rows in context.input(str(number)).json("rows").items():
            gathered[name] += [columns | row for row in rows]

    def write(name: str, rows: list[Row]) -> None:
        lead = DERIVED.get(name, ["m", "seed"])
        header = list(rows[0]) if rows else [*lead, *sweep, *EMPTY_COLUMNS[name]]
        write_text(folder / f"{name}.csv", csv_text(header, rows))
        if any(output.endswith(f"/{name}.tex") for output in context.job.outputs):
            write_text(folder / f"{name}.tex", latex_table(header, rows))

    measured = [name for name in gathered if name not in DERIVED]
    for name in measured:
        write(name, gathered[name])
    tables = Tables(folder, measured, sweep)
    write("slopes", slope_rows(tables))
    if "scorecard" in gathered:
        classes = {variant_label(dict(swept)): count for swept, count in settings["classes"]}
        write("scorecard", scorecard_rows(tables, classes))
    if "published" in gathered:
        write("published", published_rows(tables, settings["reproductions"]))
