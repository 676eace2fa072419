"""A data set, a front end or a model is one class, which holds its settings and does its work.

Most fields are the keys of a config. Planning fills in the others, such as a network's number of
inputs, and a job reads both back from its key's settings.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from genbounds.core.settings import Settings, problem

Value = TypeVar("Value")
Planned = Annotated[SkipJsonSchema[Value], Field(exclude=True)]
"""Planning fills in a field of this type, so no config, schema or dump has it."""


def _requiring_name(schema: dict[str, Any]) -> None:
    """A config must give the name, though Python code has it from the class."""
    schema["required"] = list(dict.fromkeys(["name", *schema.get("required", ())]))
    schema["properties"]["name"].pop("default", None)


class Named(Settings):
    model_config = ConfigDict(json_schema_extra=_requiring_name)

    name: str

    def planned(self, **values: Any) -> Self:
        """Return a copy with these fields filled in."""
        return self.model_copy(update=values)


def refusing_planned(kinds: Mapping[str, type[Settings]]) -> Any:
    """Keep a config from setting what planning fills in. It goes after ``by_name``."""
    planned = {k for kind in kinds.values() for k, f in kind.model_fields.items() if f.exclude}

    def check(given: Any) -> Any:
        for key in planned.intersection(given) if isinstance(given, Mapping) else ():
            raise problem("unknown key. genbounds works this out itself. Remove it.", key)
        return given

    return BeforeValidator(check)
