"""The number of choices that a row must pay for, counted a second time, from the study's config."""

import json
import math
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from genbounds.core.errors import GenboundsError
from genbounds.store.layout import PROVENANCE_FILES
from genbounds.verify.registry import method_of

Flat = dict[str, Any]
"""Settings by their dotted names."""
SECTIONS = ("data", "model", "train", "analyses")


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict) and value:
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _outside(settings: Flat, keys: list[str]) -> Flat:
    within = tuple(f"{key}." for key in keys)
    return {name: value for name, value in settings.items() if not f"{name}.".startswith(within)}


def _is_spelt(cell: str, value: Any) -> bool:
    if isinstance(value, str):
        return value in (cell, cell.removeprefix("'"))
    try:
        return bool(json.loads(cell.lower() if isinstance(value, bool) else cell) == value)
    except ValueError:
        return False


class Choices:
    def __init__(self, study_folder: Path) -> None:
        import yaml  # A saved certificate is audited without it.

        try:
            config = yaml.safe_load((study_folder / PROVENANCE_FILES[0]).read_bytes())
        except yaml.YAMLError as error:
            raise GenboundsError(str(error)) from error
        (self._study,) = config["studies"].values()
        sweep, cases = self._study.get("sweep") or {}, self._study.get("cases") or {None: {}}
        self._variants: list[tuple[Flat, Flat]] = []
        for (case, changes), *values in product(cases.items(), *sweep.values()):
            swept = dict(zip(sweep, values, strict=True))
            sections = {k: v for k, v in (self._study | changes).items() if k in SECTIONS}
            settings = _outside(dict(_flat(sections)), list(swept)) | dict(_flat(swept))
            self._variants.append((swept if case is None else swept | {"case": case}, settings))
        self._others: dict[tuple[str, ...], int] = {}

    def owed_by(self, row: Mapping[str, str]) -> int | None:
        """Count the choices, or return None if the config has no such run."""
        for columns, settings in self._variants:
            if all(_is_spelt(row.get(name, ""), value) for name, value in columns.items()):
                # An analysis that another one brings along has its defaults, and no entry.
                analysis = f"analyses.{method_of(row)}"
                candidates = int(settings.get(f"{analysis}.candidates", 1))
                return candidates * self._grid_size(settings, f"{analysis}.grid.")
        return None

    def _grid_size(self, settings: Flat, place: str) -> int:
        grid = {k.removeprefix(place): v for k, v in settings.items() if k.startswith(place)}
        if not grid:
            return 1
        if (keys := tuple(grid)) not in self._others:
            rests = (_outside(other, list(grid)) for _, other in self._variants)
            self._others[keys] = len({json.dumps(rest, sort_keys=True) for rest in rests})
        lists = {"sizes": self._study["sizes"], "seeds": self._study["seeds"]} | grid
        moments = len(settings["train.snapshots"]) + 1 if "analyses.over_time" in settings else 1
        return math.prod(map(len, lists.values())) * self._others[keys] * moments
