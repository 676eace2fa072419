"""Write tables as LaTeX, for the booktabs package."""

import re
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

from genbounds.core.rounding import shown
from genbounds.report.declarations import Brief

if TYPE_CHECKING:
    import pandas as pd

FILE_COLUMNS = ("checkpoint", "other_checkpoint", "posterior", "estimate", "claim")
ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "}
    | {"[": "{[}", "*": "{*}"}  # At the start of a row, these would belong to the \\ before it.
    | {"′": "$'$", "γ": r"$\gamma$", "δ": r"$\delta$", "τ": r"$\tau$", "ε": r"$\varepsilon$"}
    | {"√": r"$\surd$", "−": "$-$", "–": "--", "×": r"$\times$", "≤": r"$\le$", "≥": r"$\ge$"}
)
NUMBER = re.compile(r"([-+]?[\d,]+(?:\.\d+)?)(?:e(-?\d+))?")
# Text wraps after this many letters, so that a table fits a page.
HEAD_LETTERS, TEXT_LETTERS, LABEL_LETTERS = 10, 24, 60


def _stacked(text: str, letters: int, side: str) -> str:
    lines = [
        line.translate(ESCAPES)
        for line in textwrap.wrap(text, letters, break_long_words=letters > HEAD_LETTERS)
    ]
    joined = r" \\ ".join(lines)
    place = "b" if letters == HEAD_LETTERS else "t"
    stack = rf"\begin{{tabular}}[{place}]{{@{{}}{side}@{{}}}}{joined}\end{{tabular}}"
    return stack if lines[1:] else joined


def _cell(text: str, side: str) -> str:
    if not (number := NUMBER.fullmatch(text)):
        return _stacked(text, TEXT_LETTERS, side)
    power = rf"\cdot10^{{{number[2]}}}" if number[2] else ""
    return f"${number[1].replace(',', '{,}')}{power}$"


def latex_brief(brief: Brief) -> str:
    """Write a ``tabular`` in small type, with each variant's label above its rows."""
    sides = "l" * brief.left + "r" * (len(brief.heads) - brief.left)
    heads = (
        _stacked(head, HEAD_LETTERS, side) for head, side in zip(brief.heads, sides, strict=True)
    )
    lines = [
        f"% {' '.join(brief.caption.split())}",
        r"{\footnotesize\setlength{\tabcolsep}{3.5pt}%",
    ]
    lines += [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", " & ".join(heads) + r" \\"]
    for label, rows in brief.groups.items():
        lines.append(r"\midrule")
        if label:
            title = _stacked(label, LABEL_LETTERS, "l")
            lines.append(rf"\multicolumn{{{len(sides)}}}{{l}}{{\itshape {title}}} \\")
        lines += [" & ".join(map(_cell, row, sides)) + r" \\" for row in rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", ""])


def to_latex(table: "pd.DataFrame") -> str:
    """Write any of genbounds' tables as LaTeX. Text is escaped, and certificates are rounded up.

    Args:
        table: What ``margin_bounds`` returns, or a table of a study as pandas reads it.

    Returns:
        A ``tabular`` for the booktabs package, without the columns that name cached files.
    """
    columns, rows = [k for k in table.columns if k not in FILE_COLUMNS], table.to_dict("records")

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cell.translate(ESCAPES) for cell in cells) + r" \\"

    align = ("l" if any(isinstance(row[c], str) for row in rows) else "r" for c in columns)
    body = [line(shown(column, row[column]) for column in columns) for row in rows]
    top = [rf"\begin{{tabular}}{{{''.join(align)}}}", r"\toprule", line(map(str, columns))]
    return "\n".join([*top, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])
