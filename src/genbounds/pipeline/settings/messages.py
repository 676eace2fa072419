"""One message for a bad config: the study, the key, the fault and the remedy."""

from collections.abc import Sequence

from pydantic import ValidationError

from genbounds.core.errors import GenboundsError
from genbounds.core.settings import first_fault


class ConfigError(GenboundsError):
    def __init__(self, study: str | None, key: str, message: str) -> None:
        place = "Bad config"
        if study is not None:
            place += f", study {study!r}"
        if key:
            place += f", key {key}"
        super().__init__(f"{place}: {message}")


def explain(
    error: ValidationError, study: str | None, swept: Sequence[str] = (), case: str | None = None
) -> ConfigError:
    key, message = first_fault(error)
    message += "" if case is None else f" (In the case {case!r}.)"
    for dotted in swept:
        if key == dotted or key.startswith((f"{dotted}.", f"{dotted}[")):
            return ConfigError(study, f"sweep.{key}", message)
        if dotted.startswith(f"{key}.") and message.startswith("unknown key"):
            return ConfigError(study, f"sweep.{dotted}", message)
    return ConfigError(study, key, message)
