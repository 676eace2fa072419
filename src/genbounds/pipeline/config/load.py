"""From the keys of a config to checked studies."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from genbounds.pipeline.config.changes import Changes
from genbounds.pipeline.config.checkpoints import with_checkpoints
from genbounds.pipeline.config.reading import read_config
from genbounds.pipeline.config.sweep import Study, Variant, variants
from genbounds.pipeline.settings.messages import ConfigError, explain
from genbounds.pipeline.settings.study import Options
from genbounds.store.layout import RESERVED_NAMES, workflow_root

STUDY_NAME = re.compile(r"\w([\w .+=,-]{0,78}\w)?")


class Config(Options):
    """These keys stand at the top of a config."""

    studies: dict[str, Study] = Field({})
    """The studies, by name. Without this key, those of the default config run."""


@dataclass(frozen=True)
class Loaded:
    options: Options
    studies: dict[str, list[Variant]]
    folders: Sequence[Path]
    """Where a user's files are looked for."""

    @property
    def results_dir(self) -> Path:
        return Path(os.path.normpath(Path(self.options.results_dir).expanduser()))

    @property
    def data_dir(self) -> Path:
        chosen = self.options.data_dir or os.environ.get("GENBOUNDS_DATA_DIR")
        return Path(chosen or "~/.cache/genbounds").expanduser().absolute()


def load(
    raw: Mapping[str, Any], files: Sequence[Path] = (), changes: Changes | None = None
) -> Loaded:
    """Check all of ``raw``, which came from ``files``. Without studies, the default ones run."""
    if "studies" not in raw:
        raw = {**raw, "studies": read_config(workflow_root() / "config" / "config.yaml")["studies"]}
    if not isinstance(raw["studies"], Mapping) or not raw["studies"]:
        raise ConfigError(None, "studies", "give at least one study, as `NAME: {data: ...}`.")
    raw = changes.applied_to(raw) if changes else raw
    try:
        options = Config.model_validate({**raw, "studies": {}})
    except ValidationError as error:
        raise explain(error, None) from None
    named = {str(name): study for name, study in raw["studies"].items()}
    _check_names(list(named))
    folders = [Path.cwd(), *(file.absolute().parent for file in files)]
    expanded = {k: with_checkpoints(k, variants(k, study), folders) for k, study in named.items()}
    return Loaded(options, expanded, folders)


def load_file(path: Path | None, changes: Changes | None = None) -> Loaded:
    return load({}, (), changes) if path is None else load(read_config(path), [path], changes)


def _check_names(names: Sequence[str]) -> None:
    taken = {name.casefold() for name in RESERVED_NAMES}
    for name in names:
        if not STUDY_NAME.fullmatch(name):
            raise ConfigError(
                name,
                "studies",
                "a study's name becomes one folder's name, so it cannot be a path. Use up to 80 "
                "letters, digits and underscores, with spaces or any of . + = , - between them.",
            )
        if name.casefold() in taken:
            raise ConfigError(name, "studies", "that folder name is taken. Rename the study.")
        taken.add(name.casefold())
