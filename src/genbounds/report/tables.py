"""Write tidy CSV tables safely, and read a study's tables back.

Planning imports this module, so pandas is loaded only when a table is read.
"""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from genbounds.core.arrays import Row
from genbounds.report.declarations import Table
from genbounds.report.wording import MIN_RUNS, MIN_SIZES

if TYPE_CHECKING:
    import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
RUN = ["variant", "m", "seed"]


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False


def cell_text(value: Any) -> str:
    """Leave NaN blank, and escape text that a spreadsheet would run as a formula."""
    text = _plain(value)
    return f"'{text}" if _is_formula(text) else text


def _plain(value: Any) -> str:
    is_blank = value is None or (isinstance(value, float) and not math.isfinite(value))
    return "" if is_blank else str(value)


def _is_formula(text: str) -> bool:
    """Text that starts with the escape itself gets another, so that reading can undo it."""
    return text.lstrip("' ").startswith(FORMULA_STARTS) and not _is_number(text)


def _as_typed(text: str) -> str:
    return text[1:] if text.startswith("'") and _is_formula(text[1:]) else text


def csv_text(header: Sequence[str], rows: Iterable[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for cells in (header, *([row.get(column) for column in header] for row in rows)):
        # The writer would leave a carriage return unquoted, which ends a row for any reader.
        writer.writerow(cell_text(cell).replace("\r", "\n") for cell in cells)
    return text.getvalue()


def variant_label(swept: Mapping[str, Any]) -> str:
    """Label a variant by its swept values. Without a sweep the label is empty."""
    return ", ".join(
        ("" if key == "case" else f"{key}=") + _plain(value) for key, value in swept.items()
    )


class Tables:
    """This holds a study's tables, each with the extra column ``variant``."""

    def __init__(
        self,
        source: Path | Mapping[str, pd.DataFrame],
        declared: Iterable[Table],
        sweep: Sequence[str],
        listed: Sequence[str] = (),
        has_groups: bool = False,
    ) -> None:
        """``source`` is their folder or their frames. ``listed`` are a manifest's swept columns."""
        self.sweep, self.listed = list(sweep), list(listed)
        self.declared = sorted(declared, key=lambda table: table.position)
        self._frames = {
            name: self._read(
                source / f"{name}.csv"
                if isinstance(source, Path)
                else io.StringIO(source[name].to_csv(index=False))
            )
            for name in (table.name for table in self.declared)
        }
        self.variants: list[str] = list(self["runs"]["variant"].unique())
        # Only the certificates tell of groups, so a study without them has to be told.
        units = set(self["certificates"].get("unit", ())) if "certificates" in self else set()
        self.has_groups = has_groups or bool(units & {"group", "row"})

    def _read(self, path: Path | io.StringIO) -> pd.DataFrame:
        import pandas as pd

        frame = pd.read_csv(
            path,
            dtype=dict.fromkeys([*self.sweep, "bound", "quantity", "measure", "note"], str),
            keep_default_na=False,
            na_values=[""],
        )
        frame = frame.rename(columns=_as_typed)
        for key in {*self.sweep, "bound", "quantity", "measure"}.intersection(frame):
            frame[key] = frame[key].map(_as_typed, na_action="ignore").astype(frame[key].dtype)
        # The scorecard lacks the swept columns that it pools.
        sweep = [key for key in self.sweep if key in frame]
        swept = frame[sweep].to_dict("records") if sweep else [{}] * len(frame)
        return frame.assign(variant=pd.Series(list(map(variant_label, swept)), dtype=str))

    def add(self, table: Table, folder: Path) -> None:
        """Read a table that was derived from these, so that later ones can use it."""
        self._frames[table.name] = self._read(folder / f"{table.name}.csv")
        self.declared = sorted([*self.declared, table], key=lambda known: known.position)

    def __contains__(self, name: str) -> bool:
        return name in self._frames

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self._frames[name]

    def converged(self, name: str) -> pd.DataFrame:
        """Return the table's rows about runs that converged."""
        runs = self["runs"]
        kept = runs[runs["converged"]].set_index(RUN).index
        return self[name][self[name].set_index(RUN).index.isin(kept)]

    def final(self, name: str) -> pd.DataFrame:
        """Return the table's rows, without those about snapshots."""
        rows = self[name]
        last = rows.groupby(RUN)["passes"].transform("max")
        return rows[rows["passes"].isna() | (rows["passes"] == last)]

    def quantities(self, only_sloped: bool = True) -> pd.DataFrame:
        """Collect all declared quantities, in the columns variant, m, seed, quantity and value."""
        import pandas as pd

        parts = [
            found.rows[RUN].assign(quantity=found.name, value=found.values.astype(float))
            for table in self.declared
            for found in table.quantities(self)
            if found.sloped or not only_sloped
        ]
        return pd.concat(parts, ignore_index=True).dropna(subset="value")


@dataclass(frozen=True)
class VariantTables:
    """This is a view of the tables that has only one variant's rows."""

    tables: Tables
    variant: str

    def _own(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows[rows["variant"] == self.variant]

    def converged(self, name: str) -> pd.DataFrame:
        return self._own(self.tables.converged(name))

    def final(self, name: str) -> pd.DataFrame:
        return self._own(self.tables.final(name))

    def slopes(self) -> pd.DataFrame:
        """Return the fits by quantity. Where runs are too few for a verdict, the interval is
        blank."""
        fits = self._own(self.tables["slopes"]).set_index("quantity")
        enough = (fits["points"] >= MIN_RUNS) & (self.converged("runs")["m"].nunique() >= MIN_SIZES)
        return fits.assign(**{end: fits[end].where(enough) for end in ("ci_low", "ci_high")})
