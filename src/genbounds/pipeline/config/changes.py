"""What ``--study`` and ``--set`` change in a config, for one command."""

import copy
from collections.abc import Mapping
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
    """Each as KEY=VALUE."""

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
    """A sweep or a case would override it, so it replaces theirs."""
    if not isinstance(study, dict):
        return
    assign(name, study, key, value)
    cases = study["cases"].values() if isinstance(study.get("cases"), dict) else ()
    for changes in (k for k in (study.get("sweep"), *cases) if isinstance(k, dict)):
        for other in list(changes):
            if f"{other}.".startswith(f"{key}."):
                del changes[other]
            elif key.startswith(f"{other}.") and changes is study.get("sweep"):
                raise GenboundsError(f"--set {key}: the study {name} sweeps {other}. Edit that.")
            elif key.startswith(f"{other}."):
                changes[key] = value
