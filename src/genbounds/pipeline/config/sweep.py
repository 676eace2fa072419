"""Declare a study, and expand its sweep into a checked variant for each combination of values."""

import copy
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Annotated, Any

from pydantic import Field, ValidationError

from genbounds.core.errors import suggestion
from genbounds.pipeline.analyses.registry import Analyses
from genbounds.pipeline.settings.manifest import Entry
from genbounds.pipeline.settings.messages import ConfigError, explain
from genbounds.pipeline.settings.study import OF_TRAINING, Experiment
from genbounds.pipeline.settings.train import Sgd

SECTIONS = ("data", "model", "train", "analyses")
CASE = "case"
MAX_RUNS = 100_000


class Study(Experiment):
    """One network is trained for each size, seed, case and combination of swept values."""

    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field({})
    """Lists of values for any settings, named as in `train.lr`. Every combination is run."""
    cases: dict[str, dict[str, Any]] = Field({})
    """Named combinations of settings, for variants that do not form a grid. Their names fill the
    column `case`."""
    analyses: Analyses = Field(default_factory=Analyses)
    """What to evaluate on the trained networks. `{}` takes an analysis's defaults."""


@dataclass(frozen=True)
class Variant:
    settings: Study
    swept: dict[str, Any]
    """The normalised value of each swept setting, after the name of the case, if any."""
    listed: dict[str, Any] = field(default_factory=dict)
    """The settings in a manifest of checkpoints, by their columns in the tables."""
    entries: list[Entry] = field(default_factory=list)
    """The manifest's networks that have those settings."""

    def cells(self) -> dict[str, Any]:
        return {key: _cell(value) for key, value in (self.swept | self.listed).items()}

    def rank(self) -> list[tuple[float, int, str]]:
        return [_rank(*cell) for cell in self.cells().items()]


def variants(name: str, raw: Any) -> list[Variant]:
    """Expand a study, in an order that does not depend on how the config lists its values."""
    if not isinstance(raw, Mapping):
        raise ConfigError(name, "", "expected its settings: data, model, train, sizes and so on.")
    grid, cases = _grid(name, raw.get("sweep") or {}), _cases(name, raw.get("cases") or {})
    lists = [cases, *grid.values(), raw.get("sizes"), raw.get("seeds")]
    if (runs := math.prod(len(k) for k in lists if k and isinstance(k, list | dict))) > MAX_RUNS:
        raise ConfigError(name, "sweep", f"{runs:,} runs are over {MAX_RUNS:,}. Split the study.")
    base = {key: value for key, value in raw.items() if key not in ("sweep", "cases")}
    found: dict[str, Variant] = {}
    for case, values in product(cases or [None], product(*grid.values())):
        changes = {} if case is None else cases[case]
        if both := sorted(set(changes) & set(grid)):
            raise ConfigError(name, f"cases.{case}.{both[0]}", "it is swept too. Remove one.")
        given = copy.deepcopy(base)
        for key, value in [*changes.items(), *zip(grid, values, strict=True)]:
            assign(name, given, key, copy.deepcopy(value))
        try:
            study = Study.model_validate(given)
        except ValidationError as error:
            raise explain(error, name, swept=list(grid), case=case) from None
        resolved = _resolved(study)
        swept = {} if case is None else {CASE: case}
        swept |= {key: _lookup(resolved, key) for key in grid}
        variant = Variant(study, swept)
        if found.setdefault(repr(swept), variant) is not variant:
            raise ConfigError(name, "sweep", f"{swept} comes up twice. List each value once.")
    return sorted(found.values(), key=Variant.rank)


def resolved_study(expanded: list[Variant]) -> dict[str, Any]:
    """Fill in the study's defaults. As a config, the result gives the same variants."""
    first = expanded[0]
    grid = {key: {_cell(v.swept[key]): v.swept[key] for v in expanded} for key in first.swept}
    sweep = {key: list(values.values()) for key, values in grid.items() if key != CASE}
    base = _shared([_resolved(variant.settings) for variant in expanded])
    cases = {}
    for case in grid.get(CASE, ()):
        own = _shared([_resolved(v.settings) for v in expanded if v.swept[CASE] == case])
        cases[case] = {key: own[key] for key in SECTIONS if own.get(key) != base.get(key)}
    return base | {"sweep": sweep, "cases": cases}


def _shared(settings: list[dict[str, Any]]) -> dict[str, Any]:
    """Keep the settings that all have in common."""
    common = {}
    for key, value in settings[0].items():
        values: list[Any] = [other.get(key) for other in settings]
        if all(isinstance(other, dict) for other in values):
            common[key] = _shared(values)
        elif all(other == value for other in values):
            common[key] = value
    return common


def _resolved(study: Study) -> dict[str, Any]:
    left_out = set(OF_TRAINING) if study.checkpoints else None
    return study.model_dump(mode="json", exclude_none=True, exclude=left_out)


def _check_dotted(name: str, place: str, key: object) -> None:
    section = str(key).split(".")[0]
    if section in ("sizes", "seeds"):
        raise ConfigError(name, place, f"list the values under the study's {section} instead.")
    if section not in SECTIONS:
        known = [*SECTIONS, *(f"train.{k}" for k in Sgd.model_fields), "model.hidden"]
        nearest = [dotted for dotted in known if dotted.endswith(f".{key}")]
        hint = suggestion(nearest[0] if nearest else key, known)
        raise ConfigError(name, place, f"there is no such setting. {hint}")


def _grid(name: str, sweep: Any) -> dict[str, list[Any]]:
    if not isinstance(sweep, Mapping):
        raise ConfigError(name, "sweep", "expected settings, as in {train.lr: [0.1, 0.2]}.")
    for key, values in sweep.items():
        _check_dotted(name, f"sweep.{key}", key)
        if not isinstance(values, list) or not values:
            raise ConfigError(name, f"sweep.{key}", "give a list, as in {train.lr: [0.1, 0.2]}.")
    return dict(sorted(sweep.items()))


def _cases(name: str, cases: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(cases, Mapping) or not all(
        isinstance(c or {}, Mapping) for c in cases.values()
    ):
        raise ConfigError(
            name, "cases", "expected settings by name, as in {slow: {train.lr: 0.01}}."
        )
    for case, changes in cases.items():
        if not str(case).strip():
            raise ConfigError(name, "cases", "a case has an empty name. Name it.")
        if {*str(case)} & {*"\r\n\0"}:
            raise ConfigError(name, "cases", f"the name {case!r} has a line break. Rename it.")
        for key in changes or {}:
            _check_dotted(name, f"cases.{case}.{key}", key)
    return {str(case): dict(sorted((changes or {}).items())) for case, changes in cases.items()}


def assign(name: str, given: dict[str, Any], dotted: str, value: Any) -> None:
    *parents, last = dotted.split(".")
    for key in parents:
        if key in ("data", "model") and isinstance(given.get(key), str):
            given[key] = {"name": given[key]}
        # A copy, as a YAML alias may share this mapping with another part of the study.
        inner = given.get(key) or {}
        if not isinstance(inner, dict):
            raise ConfigError(name, dotted, f"{key} has no parts. Set all of it.")
        given[key] = given = dict(inner)
    given[last] = value


def _lookup(resolved: Any, dotted: str) -> Any:
    for key in dotted.split("."):
        resolved = resolved.get(key)
    return resolved


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list) or value is None:
        return json.dumps(value, sort_keys=True, ensure_ascii=False)
    return value


def _rank(key: str, cell: Any) -> tuple[float, int, str]:
    """Sort cases by name, numbers by value, and other texts by length: [64] before [128]."""
    if isinstance(cell, str):
        return math.inf, 0 if key == CASE else len(cell), cell
    return cell, 0, ""
