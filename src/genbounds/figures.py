"""Offer each figure of a study as a function from its table to a Matplotlib ``Figure``."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from genbounds.core.errors import GenboundsError
from genbounds.pipeline.analyses.registry import FIGURES, TABLES
from genbounds.pipeline.history import USED
from genbounds.report import declarations
from genbounds.report.figures.style import apply_style
from genbounds.report.figures.writing import drawn
from genbounds.report.ranking import ERROR_ALONG, TAU_ALONG
from genbounds.report.slopes import slope_rows
from genbounds.report.tables import Tables
from genbounds.store.hdf5 import Stored

Source: TypeAlias = pd.DataFrame | str | os.PathLike[str]
__all__ = list(FIGURES)

DOC = """{title}, from the rows of ``{table}.csv``.

Args:
    table: Those rows or some of them, or the file's path. With a path, the study's other tables are
        used too. The figure ``slices`` needs a path.
    runs: The rows of ``runs.csv``, for the test error and to leave out what did not converge.
    style: A Matplotlib style's name or file.
"""


def _frames(name: str, table: Source, runs: pd.DataFrame | None) -> dict[str, pd.DataFrame]:
    frames: dict[str, pd.DataFrame] = {}
    if isinstance(table, pd.DataFrame):
        frames[name] = table
    elif (path := Path(table)).is_file():
        files = {k: path.with_name(f"{k}.csv") for k in TABLES} | {name: path}
        frames = {k: pd.read_csv(file, dtype=str) for k, file in files.items() if file.exists()}
    else:
        raise GenboundsError(f"There is no file {path}. Name a study's tables/{name}.csv.")
    return frames if runs is None else frames | {"runs": runs}


def _tables(name: str, frames: dict[str, pd.DataFrame]) -> Tables:
    """Fill in what the given tables do not tell. Without ``runs``, every run counts as
    converged."""
    known = {"m", "seed", *TABLES[name].columns, *TABLES["runs"].columns}
    runs = frames.get("runs", frames[name])
    scores = ("with_", TAU_ALONG, ERROR_ALONG)
    sweep = [str(k) for k in runs if not (k in known or "_slope" in k or k.startswith(scores))]
    if TABLES[name].derive is None and "m" not in frames[name]:
        raise GenboundsError(f"The table has no column m. Give rows of {name}.csv.")
    usual = {"m": 1, "seed": 0, "converged": True}
    runs = runs.assign(**{k: value for k, value in usual.items() if k not in runs})
    frames = frames | {"runs": runs.drop_duplicates(["m", "seed", *sweep])}
    for key, frame in frames.items():
        missing = {k: usual.get(k) for k in ("seed", *TABLES[key].columns) if k not in frame}
        frames[key] = frame.assign(**missing)
    frames.pop("slopes", None)
    measured = Tables(frames, [TABLES[key] for key in frames], sweep)
    frames["slopes"] = pd.DataFrame(
        slope_rows(measured), columns=[*sweep, *TABLES["slopes"].columns]
    )
    return Tables(frames, [TABLES[key] for key in frames], sweep)


def _slices(table: Source) -> list[tuple[dict[str, object], Path]]:
    if isinstance(table, pd.DataFrame):
        raise GenboundsError("The slices are in no table. Give the path of tables/s_prime.csv.")
    study = Path(table).resolve().parents[1]
    used = json.loads((study / USED).read_text(encoding="utf-8"))
    if not (paths := [study.parent / path for path in used if Path(path).parent.name == "slices"]):
        raise GenboundsError(f"{study} has no slices. Run it with the analysis s_prime.")
    sample = Stored(paths[0]).input("sample", Stored).settings()
    return [({"m": sample["m"], "seed": sample["seed"]}, paths[0])]


def _function(declared: declarations.Figure) -> Callable[..., Figure]:
    def draw(table: Source, runs: pd.DataFrame | None = None, style: str | None = None) -> Figure:
        tables = _tables(declared.table, _frames(declared.table, table, runs))
        with mpl.rc_context():
            apply_style(style)
            return drawn(declared, tables, _slices(table) if declared.name == "slices" else [])

    draw.__name__ = draw.__qualname__ = declared.name
    draw.__doc__ = DOC.format(title=declared.title, table=declared.table)
    return draw


def __getattr__(name: str) -> Callable[..., Figure]:
    if name not in FIGURES:
        raise AttributeError(f"There is no figure {name!r}. There are: {', '.join(FIGURES)}.")
    return _function(FIGURES[name])


def __dir__() -> list[str]:
    return list(FIGURES)
