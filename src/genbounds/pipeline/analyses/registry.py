"""Every analysis in this package, and the tables and figures that they declare."""

import pkgutil
from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import create_model, field_validator

from genbounds.core.settings import Settings
from genbounds.methods.table import METHODS
from genbounds.pipeline import analyses
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.analyses.certificates import analysis_of
from genbounds.pipeline.analyses.runs import PUBLISHED, Runs
from genbounds.report.declarations import Figure, Table

Declared = TypeVar("Declared", Table, Figure)


def _find_analyses() -> dict[str, type[Analysis]]:
    for module in pkgutil.iter_modules(analyses.__path__):
        import_module(f"{analyses.__name__}.{module.name}")
    kinds = Analysis.__subclasses__()
    for kind in kinds:
        kinds += kind.__subclasses__()
    found = {kind.key: kind for kind in kinds if kind.key}
    found |= {key: analysis_of(kind) for key, kind in METHODS.items() if key not in found}
    return dict(sorted(found.items()))


def by_name(declared: Iterable[Declared]) -> dict[str, Declared]:
    """Order them by position. Analyses may share a declaration, but not just its name."""
    found: dict[str, Declared] = {}
    for item in declared:
        if found.setdefault(item.name, item) is not item:
            raise ValueError(f"Two declarations are called {item.name}.")
    return dict(sorted(found.items(), key=lambda entry: (entry[1].position, entry[0])))


ANALYSES = _find_analyses()
_ALL: list[type[Analysis]] = [Runs, *ANALYSES.values()]
TABLES = by_name([PUBLISHED, *(table for kind in _ALL for table in kind.tables)])
FIGURES = by_name(figure for kind in _ALL for figure in kind.figures)


class _Chosen(Settings):
    @field_validator("*", mode="before")
    @classmethod
    def _named_means_on(cls, given: Any) -> Any:
        return {} if given is None else given

    def chosen(self) -> list[Analysis]:
        return [analysis for _, analysis in self if analysis is not None]


if TYPE_CHECKING:
    Analyses = _Chosen
else:
    _FIELDS = {key: (kind | None, None) for key, kind in ANALYSES.items()}
    Analyses = create_model("Analyses", __base__=_Chosen, **_FIELDS)
