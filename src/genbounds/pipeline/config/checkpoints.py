"""A study of checkpoints, expanded into one variant for each combination of listed settings."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from genbounds.core.errors import GenboundsError
from genbounds.pipeline.analyses.registry import TABLES
from genbounds.pipeline.config.sweep import CASE, Study, Variant
from genbounds.pipeline.files import locate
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
        path = locate(written, folders)
        entries = read_manifest(path)
    except GenboundsError as error:
        raise ConfigError(name, "checkpoints", str(error)) from error
    alike: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        settings = entry.settings.values()
        alike[repr([float(v) if type(v) is int else v for v in settings])].append(entry)
    found = []
    for variant in variants:
        for group in alike.values():
            first, taken = group[0], TAKEN | set(variant.swept)
            listed = {f"setting.{k}" if k in taken else k: v for k, v in first.settings.items()}
            try:
                study = _with_arguments(variant.settings, first.settings)
            except ValidationError as error:
                reason = str(explain(error, None)).removeprefix("Bad config, ")
                raise ConfigError(
                    name, "checkpoints", f"{path}, line {first.line}, {reason}"
                ) from None
            found.append(Variant(study, variant.swept, listed, group))
    return sorted(found, key=Variant.rank)


def _with_arguments(study: Study, settings: dict[str, Any]) -> Study:
    arguments = {
        column.removeprefix(ARGUMENT): value
        for column, value in settings.items()
        if column.startswith(ARGUMENT) and value is not None
    }
    if isinstance(model := study.model, OwnModel):
        arguments = {"args": model.args | arguments}
    return study.model_copy(update={"model": MODEL.validate_python(model.model_dump() | arguments)})
