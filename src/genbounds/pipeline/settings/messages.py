"""One message for a bad config: the study, the key, the fault and the remedy."""

import re
from collections.abc import Sequence

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from genbounds.core.errors import GenboundsError, suggestion

EXPECTED = {
    "greater_than": "a number above {gt}",
    "greater_than_equal": "a number of at least {ge}",
    "less_than": "a number below {lt}",
    "less_than_equal": "a number of at most {le}",
    "too_short": "a list of at least {min_length}",
    "too_long": "a list of at most {max_length}",
    "finite_number": "a finite number",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "some text",
    "list": "a list, in square brackets",
    "tuple": "a list, in square brackets",
    "dict": "a mapping, such as {{}}",
    "model": "a mapping, such as {{}}",
}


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
    details = error.errors()[0]
    context = details.get("ctx", {})
    parts = [part for part in (*details["loc"], context.get("key")) if part not in (None, "")]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts)[1:]
    message = _message(details) + ("" if case is None else f" (In the case {case!r}.)")
    for dotted in swept:
        if key == dotted or key.startswith((f"{dotted}.", f"{dotted}[")):
            return ConfigError(study, f"sweep.{key}", message)
        if dotted.startswith(f"{key}.") and message.startswith("unknown key"):
            return ConfigError(study, f"sweep.{dotted}", message)
    return ConfigError(study, key, message)


def _message(details: ErrorDetails) -> str:
    kind, given, context = details["type"], details["input"], details.get("ctx", {})
    if kind == "genbounds":
        return details["msg"]
    if kind == "missing":
        return "it is missing. Add it; `genbounds init` writes an example."
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        return f"{given!r} is unknown. {suggestion(given, choices)}"
    expected = EXPECTED.get(kind) or EXPECTED.get(kind.split("_")[0])
    remedy = f"Give {expected.format(**context)}" if expected else details["msg"]
    return f"{given!r} is not allowed. {remedy}."
