"""A study of checkpoints, expanded into one variant for each combination of listed settings."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from genbounds.core.errors import GenboundsError
from genbounds.pipeline.analyses.over_time import OverTime, Trajectory
from genbounds.pipeline.analyses.registry import TABLES
from genbounds.pipeline.config.sweep import CASE, Study, Variant
from genbounds.pipeline.files import locate
from genbounds.pipeline.settings.found_checkpoints import SUFFIXES, find_checkpoints
from genbounds.pipeline.settings.manifest import ARGUMENT, Entry, read_manifest
from genbounds.pipeline.settings.messages import ConfigError, explain
from genbounds.pipeline.settings.model import Model, OwnModel

MODEL: TypeAdapter[Model] = TypeAdapter(Model)
TAKEN = {
    "m",
    "variant",
    CASE,
    "own_error",
    *(k for table in TABLES.values() for k in table.columns),
}


def with_checkpoints(name: str, variants: list[Variant], folders: Sequence[Path]) -> list[Variant]:
    if (written := variants[0].settings.checkpoints) is None:
        return variants
    try:
        entries = _entries(written, folders)
    except GenboundsError as error:
        raise ConfigError(name, "checkpoints", str(error)) from error
    alike: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        settings = entry.settings.values()
        alike[repr([float(v) if type(v) is int else v for v in settings])].append(entry)
    found, has_lines = [], any(entry.earlier for entry in entries)
    for variant in variants:
        followed = _followed(name, variant.settings, has_lines)
        for group in alike.values():
            first, taken = group[0], TAKEN | set(variant.swept)
            listed = {f"setting.{k}" if k in taken else k: v for k, v in first.settings.items()}
            try:
                study = _with_arguments(followed, first.settings)
            except ValidationError as error:
                reason = str(explain(error, None)).removeprefix("Bad config, ")
                raise ConfigError(
                    name, "checkpoints", f"{written}, line {first.line}, {reason}"
                ) from None
            found.append(Variant(study, variant.swept, listed, group))
    return sorted(found, key=Variant.rank)


def _entries(written: str, folders: Sequence[Path]) -> list[Entry]:
    files = (folder / Path(written).expanduser() for folder in folders)
    is_manifest = Path(written).suffix.lower() not in SUFFIXES and any(map(Path.is_file, files))
    return (
        read_manifest(locate(written, folders))
        if is_manifest
        else find_checkpoints(written, folders)
    )


def _followed(name: str, study: Study, has_lines: bool) -> Study:
    """A line of epochs always gets its errors over time, and nothing else can be followed."""
    chosen = [k for k in study.analyses.chosen() if isinstance(k, OverTime | Trajectory)]
    if chosen and not has_lines:
        message = "it needs several epochs of one run, and the checkpoints have none. Remove it."
        raise ConfigError(name, f"analyses.{chosen[0].key}", message)
    if chosen or not has_lines:
        return study
    analyses = study.analyses.model_copy(update={Trajectory.key: Trajectory()})
    return study.model_copy(update={"analyses": analyses})


def _with_arguments(study: Study, settings: dict[str, Any]) -> Study:
    arguments = {
        column.removeprefix(ARGUMENT): value
        for column, value in settings.items()
        if column.startswith(ARGUMENT) and value is not None
    }
    if isinstance(model := study.model, OwnModel):
        arguments = {"args": model.args | arguments}
    return study.model_copy(update={"model": MODEL.validate_python(model.model_dump() | arguments)})
