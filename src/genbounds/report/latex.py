"""Tables as LaTeX, for the booktabs package."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from genbounds.core.arrays import Row
from genbounds.core.rounding import shown

if TYPE_CHECKING:
    import pandas as pd

FILE_COLUMNS = ("checkpoint", "other_checkpoint", "posterior", "estimate", "claim")
ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "}
    | {"[": "{[}", "*": "{*}"}  # at the start of a row, they would belong to the \\ before it
)


def latex_table(header: Sequence[str], rows: Sequence[Row]) -> str:
    """A ``tabular``, without the columns that name cached files."""
    columns = [column for column in header if column not in FILE_COLUMNS]

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cell.translate(ESCAPES) for cell in cells) + r" \\"

    align = ("l" if any(isinstance(row.get(c), str) for row in rows) else "r" for c in columns)
    body = [line(shown(column, row.get(column)) for column in columns) for row in rows]
    top = [rf"\begin{{tabular}}{{{''.join(align)}}}", r"\toprule", line(map(str, columns))]
    return "\n".join([*top, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def to_latex(table: "pd.DataFrame") -> str:
    """Any of genbounds' tables as LaTeX. Text is escaped, and certificates are rounded up.

    Args:
        table: What ``margin_bounds`` returns, or a table of a study as pandas reads it.

    Returns:
        A ``tabular`` for the booktabs package, without the columns that name cached files.
    """
    return latex_table(list(table.columns), table.to_dict("records"))
