"""Settings are declared once, for a config and for a Python call, and unknown keys are refused."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from genbounds.core.errors import GenboundsError, suggestion

OWN_CODE = re.compile(r"(?P<file>.+\.py):(?P<name>[^\W\d]\w*)")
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


def problem(message: str, key: str = "") -> PydanticCustomError:
    """Make an error about ``key``, which is relative to the part being checked."""
    return PydanticCustomError("genbounds", "{text}", {"key": key, "text": message})


class BadSetting(GenboundsError):
    """A setting from Python is wrong. It keeps its key, in case it came from a config."""

    def __init__(self, error: ValidationError) -> None:
        self.key, self.text = first_fault(error)
        super().__init__(": ".join(filter(None, (self.key, self.text))))


def _real(value: Any) -> Any:
    if isinstance(value, bool):
        raise problem(f"expected a number, and got {str(value).lower()}. Write a number.")
    return value


def _whole(value: Any) -> Any:
    is_exponent = isinstance(value, str) and re.fullmatch(r"[\d.]*\d[eE]\+?\d{1,2}", value)
    return float(value) if is_exponent else _real(value)


Item = TypeVar("Item", int, str)


def distinct(values: list[Item]) -> list[Item]:
    """Refuse duplicates and sort the rest, as their order must not change a result."""
    for value, count in Counter(values).items():
        if count > 1:
            raise problem(f"{value!r} is listed twice. List it once.")
    return sorted(values)


def _names_a_function(written: str) -> str:
    if not OWN_CODE.fullmatch(written):
        raise problem(f"{written!r} names no function. Write file.py:name.")
    return written


OwnFunction = Annotated[str, AfterValidator(_names_a_function)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_whole)]
Seed = Annotated[int, Field(ge=0), BeforeValidator(_whole)]
Real = Annotated[float, BeforeValidator(_real)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_real)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_real)]
OpenShare = Annotated[float, Field(gt=0, lt=1), BeforeValidator(_real)]
Distinct = AfterValidator(distinct)


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if not cls.model_fields:
                raise problem("this takes no keys. Write {} in their place.", str(key))
            if key not in cls.model_fields:
                known = (name for name, field in cls.model_fields.items() if not field.exclude)
                raise problem(f"unknown key. {suggestion(key, known)}", str(key))
        return {} if given is None else given

    @classmethod
    def from_keywords(cls, **keywords: Any) -> Self:
        """Check the keywords of a Python call as a config's keys are checked."""
        try:
            return cls.model_validate(keywords)
        except ValidationError as error:
            raise BadSetting(error) from error


def _validated(kind: type[Settings], given: Mapping[str, Any]) -> Settings:
    try:
        return kind.model_validate(given)
    except BadSetting as error:
        raise problem(error.text, error.key) from error


def by_name(
    kinds: Mapping[str, type[Settings]],
    own: type[Settings] | None = None,
    key: str = "name",
    default: str | None = None,
) -> Any:
    """Pick the class by the value of ``key``. The class ``own`` takes ``file.py:name``."""

    def pick(given: Any) -> Any:
        if isinstance(given, Settings):
            return given
        given = {key: given} if isinstance(given, str) else given or {}
        if not isinstance(given, Mapping):
            raise problem(f"expected a mapping, such as {{{key}: {next(iter(kinds))}}}.")
        if (name := given.get(key, default)) is None:
            raise problem(f"it is missing. Use one of: {', '.join(kinds)}.", key)
        if own is not None and OWN_CODE.fullmatch(str(name)):
            return _validated(own, given)
        if str(name) not in kinds:
            known = [*kinds, "file.py:Name"] if own else [*kinds]
            raise problem(f"{name!r} is unknown. {suggestion(name, known)}", key)
        for unknown in (k for k in given if k not in kinds[name].model_fields):
            if takers := [other for other, kind in kinds.items() if unknown in kind.model_fields]:
                message = f"{name} does not take it; only {', '.join(takers)}. Remove it."
                raise problem(message, unknown)
        return _validated(kinds[name], given)

    return BeforeValidator(pick)


def first_fault(error: ValidationError) -> tuple[str, str]:
    """Return the dotted key that is at fault, and what to do about it."""
    details = error.errors()[0]
    place = (*details["loc"], details.get("ctx", {}).get("key"))
    parts = (part for part in place if part not in (None, ""))
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts)[1:]
    return key, _message(details)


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
