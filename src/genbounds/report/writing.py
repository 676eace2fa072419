"""Write a study's tables: the rows of all its jobs, and then what follows from those."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from genbounds.core.arrays import Row
from genbounds.core.atomic import write_text
from genbounds.core.errors import GenboundsError
from genbounds.report.briefs import brief_of
from genbounds.report.declarations import Route, StudyFacts, Table
from genbounds.report.latex import latex_brief
from genbounds.report.tables import Tables, csv_text
from genbounds.store.rows import RowsByTable

Result = tuple[Row, RowsByTable]
"""A result has the columns that name a run, and the rows that one of its jobs gave."""


def routed(results: Sequence[Result], routes: Mapping[int, Route]) -> list[Result]:
    """Apply each route to the result at its position. A snapshot after training ended is
    dropped."""
    last_epochs = {
        repr(run): rows["runs"][0]["epochs"]
        for number, (run, rows) in enumerate(results)
        if "runs" in rows and number not in routes
    }

    def follow(run: Row, rows: RowsByTable, route: Route) -> Result:
        last, wanted = route.last or last_epochs[repr(run)], route.measures
        if route.snapshot and route.snapshot >= last:
            return run, {}
        return {**run, "epoch": route.snapshot or last}, {
            route.into[name]: [k for k in rows[name] if wanted is None or k["measure"] in wanted]
            for name in rows
            if name in route.into
        }

    return [follow(*k, routes[n]) if n in routes else k for n, k in enumerate(results)]


def write_tables(
    folder: Path,
    declared: Sequence[Table],
    results: Iterable[Result],
    sweep: Sequence[str],
    facts: StudyFacts,
    listed: Sequence[str] = (),
) -> None:
    measured = [table for table in declared if table.derive is None]
    gathered: dict[str, list[Row]] = {table.name: [] for table in measured}
    for run, rows_by_table in results:
        for name, rows in rows_by_table.items():
            if name not in gathered:
                raise GenboundsError(f"A job gave rows for {name}.csv, which nothing declares.")
            gathered[name] += [{**run, **row} for row in rows]
    for table in measured:
        _write(folder, table, ["m", "seed", *sweep], gathered[table.name])
    tables = Tables(folder, measured, sweep, listed)
    for table in declared:
        if table.derive is not None:
            _write(folder, table, *table.derive(tables, facts))
            tables.add(table, folder)
    for table in (table for table in declared if table.latex):
        write_text(folder / f"{table.name}.tex", latex_brief(brief_of(table, tables)))


def _write(
    folder: Path,
    table: Table,
    leading: Sequence[str],
    rows: Sequence[Row],
    trailing: Sequence[str] = (),
) -> None:
    header = list(dict.fromkeys([*leading, *table.columns, *trailing]))
    if undeclared := {column for row in rows for column in row} - set(header):
        raise GenboundsError(
            f"{table.name}.csv got the column {min(undeclared)!r}, which it does not declare."
        )
    write_text(folder / f"{table.name}.csv", csv_text(header, rows))
