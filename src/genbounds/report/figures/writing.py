"""Draw a study's figures, each as PNG and PDF."""

from collections.abc import Callable, Sequence
from pathlib import Path
from pkgutil import resolve_name

import matplotlib.figure

from genbounds.core.arrays import Row
from genbounds.core.atomic import write_bytes
from genbounds.report.declarations import Figure
from genbounds.report.figures.style import FigureData, apply_style, name_crowded_lines, rendered
from genbounds.report.tables import Tables


def write_figures(
    folder: Path, figures: Sequence[Figure], tables: Tables, files: Sequence[tuple[Row, Path]]
) -> None:
    apply_style()
    for figure in figures:
        draw: Callable[[FigureData], matplotlib.figure.Figure] = resolve_name(figure.drawing)
        drawn = draw(FigureData(tables, files, figure.quantities))
        name_crowded_lines(drawn)
        for kind in ("png", "pdf"):
            write_bytes(folder / f"{figure.name}.{kind}", rendered(drawn, kind))
