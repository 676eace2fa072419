"""Draw a study's figures, each as PNG and PDF."""

from collections.abc import Callable, Sequence
from pathlib import Path
from pkgutil import resolve_name

import matplotlib.figure

from genbounds.core.arrays import Row
from genbounds.core.atomic import write_bytes
from genbounds.report.declarations import Figure
from genbounds.report.figures import style
from genbounds.report.tables import Tables


def drawn(
    figure: Figure, tables: Tables, files: Sequence[tuple[Row, Path]]
) -> matplotlib.figure.Figure:
    draw: Callable[[style.FigureData], matplotlib.figure.Figure] = resolve_name(figure.drawing)
    made = draw(style.FigureData(tables, files, figure.quantities))
    style.make_room_for_legends(made)
    style.name_crowded_lines(made)
    return made


def write_figures(
    folder: Path,
    figures: Sequence[Figure],
    tables: Tables,
    files: Sequence[tuple[Row, Path]],
    own_style: str | None = None,
) -> dict[str, str]:
    """Write all figures, and return those worth showing, each with the end of its caption."""
    style.apply_style(own_style)
    shown = {}
    for figure in figures:
        made = drawn(figure, tables, files)
        if style.shows_something(made):
            shown[figure.name] = str(made.get_label())
        for kind in ("png", "pdf"):
            write_bytes(folder / f"{figure.name}.{kind}", style.rendered(made, kind))
    return shown
