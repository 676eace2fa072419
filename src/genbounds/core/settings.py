"""What all parts of the config share: no unknown keys, and numbers however YAML spells them."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from genbounds.core.errors import suggestion

OWN_CODE = re.compile(r"(?P<file>.+\.py):(?P<name>[^\W\d]\w*)")


def problem(message: str, key: str = "") -> PydanticCustomError:
    """An error about ``key``, which is relative to the part being checked."""
    return PydanticCustomError("genbounds", "{text}", {"key": key, "text": message})


def _real(value: Any) -> Any:
    if isinstance(value, bool):
        raise problem(f"expected a number, and got {str(value).lower()}. Write a number.")
    return value


def _whole(value: Any) -> Any:
    is_exponent = isinstance(value, str) and re.fullmatch(r"[\d.]*\d[eE]\+?\d{1,2}", value)
    return float(value) if is_exponent else _real(value)


Item = TypeVar("Item", int, str)


def distinct(values: list[Item]) -> list[Item]:
    """Sorted, as their order must not change a result."""
    for value, count in Counter(values).items():
        if count > 1:
            raise problem(f"{value!r} is listed twice. List it once.")
    return sorted(values)


Count = Annotated[int, Field(ge=1), BeforeValidator(_whole)]
Seed = Annotated[int, Field(ge=0), BeforeValidator(_whole)]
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
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if not cls.model_fields:
                raise problem("this takes no keys. Write {} in their place.", str(key))
            if key not in cls.model_fields:
                raise problem(f"unknown key. {suggestion(key, cls.model_fields)}", str(key))
        return {} if given is None else given


def by_name(
    kinds: Mapping[str, type[Settings]],
    own: type[Settings] | None = None,
    key: str = "name",
    default: str | None = None,
) -> Any:
    """A validator that picks the class by the value of ``key``. ``own`` takes ``file.py:name``."""

    def pick(given: Any) -> Any:
        if isinstance(given, Settings):
            return given
        given = {key: given} if isinstance(given, str) else given or {}
        if not isinstance(given, Mapping):
            raise problem(f"expected a mapping, such as {{{key}: {next(iter(kinds))}}}.")
        if (name := given.get(key, default)) is None:
            raise problem(f"it is missing. Use one of: {', '.join(kinds)}.", key)
        if own is not None and OWN_CODE.fullmatch(str(name)):
            return own.model_validate(given)
        if str(name) not in kinds:
            known = [*kinds, "file.py:Name"] if own else [*kinds]
            raise problem(f"{name!r} is unknown. {suggestion(name, known)}", key)
        for unknown in (k for k in given if k not in kinds[name].model_fields):
            if takers := [other for other, kind in kinds.items() if unknown in kind.model_fields]:
                message = f"{name} does not take it; only {', '.join(takers)}. Remove it."
                raise problem(message, unknown)
        return kinds[name].model_validate(given)

    return BeforeValidator(pick)
