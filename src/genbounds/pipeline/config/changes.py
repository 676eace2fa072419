"""What ``--study`` and ``--set`` change in a config, for one command."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from genbounds.core.errors import GenboundsError, suggestion
from genbounds.pipeline.config.reading import read_value
from genbounds.pipeline.config.sweep import assign
from genbounds.pipeline.settings.study import Options


@dataclass(frozen=True)
class Changes:
    studies: list[str]
    settings: list[str]
    """Each setting is written as KEY=VALUE."""

    def applied_to(self, raw: Mapping[str, Any]) -> dict[str, Any]:
        for name in self.studies:
            if name not in raw["studies"]:
                raise GenboundsError(
                    f"There is no study {name!r}. {suggestion(name, raw['studies'])}"
                )
        config = copy.deepcopy(dict(raw))
        # Each its own copy, as an alias may share one among them.
        studies = {
            k: copy.deepcopy(v)
            for k, v in raw["studies"].items()
            if k in self.studies or not self.studies
        }
        for setting in self.settings:
            key, equals, text = setting.partition("=")
            if not (equals and (key := key.strip())):
                raise GenboundsError(f"--set {setting}: write KEY=VALUE, as in train.lr=0.1.")
            value = read_value(key, text)
            if key.split(".")[0] in Options.model_fields:
                assign("", config, key, value)
            else:
                for name, study in studies.items():
                    _set_everywhere(name, study, key, value)
        return config | {"studies": studies}


def _set_everywhere(name: str, study: Any, key: str, value: Any) -> None:
    """Replace any sweep over the key, and refuse cases that set it, as they would merge."""
    if not isinstance(study, dict):
        return
    assign(name, study, key, value)
    sweep = study["sweep"] if isinstance(study.get("sweep"), dict) else {}
    for other in list(sweep):
        if _is_within(other, key):
            del sweep[other]
        elif _is_within(key, other):
            raise GenboundsError(f"--set {key}: the study {name} sweeps {other}. Edit that.")
    for case, changes in study["cases"].items() if isinstance(study.get("cases"), dict) else ():
        if not isinstance(changes, dict):
            continue
        if any(_is_within(other, key) for other in _dotted_keys(changes)):
            raise GenboundsError(
                f"--set {key}: the case {case} of the study {name} sets it too. Edit that case."
            )
        if any(_is_within(key, other) for other in changes):  # the case replaces a whole section
            changes[key] = value


def _is_within(key: str, section: str) -> bool:
    return f"{key}.".startswith(f"{section}.")


def _dotted_keys(settings: Mapping[str, Any]) -> Iterator[str]:
    for key, value in settings.items():
        yield str(key)
        if isinstance(value, dict):
            yield from (f"{key}.{inner}" for inner in _dotted_keys(value))
