"""The JSON schema and the config reference, both from the typed model. `make docs` writes them."""

import inspect
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import ModelSchema

from genbounds.core.meanings import meanings_of
from genbounds.core.settings import Settings
from genbounds.data.front_ends.features import FilterBank
from genbounds.data.front_ends.table import FRONT_ENDS
from genbounds.data.own_distribution import OwnDistribution
from genbounds.data.sources import SOURCES
from genbounds.pipeline.analyses.registry import ANALYSES
from genbounds.pipeline.config.load import Config
from genbounds.pipeline.config.sweep import Study
from genbounds.pipeline.settings.model import MODELS, OwnModel
from genbounds.pipeline.settings.study import FigureOptions
from genbounds.pipeline.settings.train import OPTIMIZERS, OwnOptimizer, Stop, TrainSettings
from genbounds.store.layout import workflow_root
from genbounds.task.risks import RISKS, Bounded, Risk

HEADING = """# Config keys

<!-- Generated from src/genbounds/pipeline by `make docs`. -->

This page lists every key with its default. [Configs and commands](config.md) explains sweeps,
limits and caching. [What a certificate claims](../explanations/certificates.md) defines δ, the
prior and the posterior.
"""
SHARED = {"label_noise", "clean_test", "weights", "state", "pretrained", "candidates", "grid"}


class _Described(GenerateJsonSchema):
    def model_schema(self, schema: ModelSchema) -> JsonSchemaValue:
        found, meanings = super().model_schema(schema), meanings_of(schema["cls"])
        for name, key in found["properties"].items():
            if meanings[name]:
                key["description"] = meanings[name]
        return found


def schema() -> str:
    described = Config.model_json_schema(schema_generator=_Described)
    return json.dumps(described, indent=1, ensure_ascii=False) + "\n"


def _sections() -> Iterator[tuple[str, type[Settings]]]:
    yield from (("Top level", Config), ("figures", FigureOptions), ("A study", Study))
    for kind in dict.fromkeys(SOURCES.values()):
        yield f"data: {', '.join(name for name in SOURCES if SOURCES[name] is kind)}", kind
    yield "data: your own distribution", OwnDistribution
    yield from ((f"model: {name}", kind) for name, kind in MODELS.items())
    yield from (("model: your own", OwnModel), ("model.front_end", FilterBank))
    yield from ((f"model.front_end: {name}", kind) for name, kind in FRONT_ENDS.items())
    yield "risk", Risk
    yield from ((f"risk: {name}", kind) for name, kind in RISKS.items())
    yield "risk: your own", Bounded
    yield from (("train", TrainSettings), ("train.stop", Stop))
    yield from ((f"train, with optimizer: {name}", kind) for name, kind in OPTIMIZERS.items())
    yield "train, with your own optimizer", OwnOptimizer
    yield from ((f"analyses.{name}", kind) for name, kind in ANALYSES.items())


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value: Any = field.get_default(call_default_factory=True)
    value = value.model_dump(exclude_defaults=True) if isinstance(value, Settings) else value
    return "" if value is None else f"`{json.dumps(value).replace(chr(34), '')}`"


def _meaning(field: FieldInfo, text: str) -> str:
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    listed = f" It is one of {', '.join(f'`{k}`' for k in choices)}." if choices[1:] else ""
    return " ".join(text.split()) + listed


def _listed_above(model: type[Settings], name: str) -> bool:
    if Risk in model.__mro__[1:]:
        return name == "group_cap"
    if FilterBank in model.__mro__[1:]:
        return name in FilterBank.model_fields
    common = TrainSettings.model_fields.get(name) if TrainSettings in model.__mro__[1:] else None
    return common is not None and (
        name == "optimizer" or common.default == model.model_fields[name].default
    )


def reference() -> str:
    """A key that several sections share is described once, and the others point to it."""
    parts, first_under = [HEADING], dict[str, str]()
    for title, model in _sections():
        meanings, rows, shared = meanings_of(model), [], defaultdict[str, list[str]](list)
        for name, field in model.model_fields.items():
            if meanings[name] and not field.exclude and not _listed_above(model, name):
                row = f"| `{name}` | {_default(field)} | {_meaning(field, meanings[name])} |\n"
                if name in SHARED and (home := first_under.setdefault(row, title)) != title:
                    shared[home].append(f"`{name}`")
                else:
                    rows.append(row)
        also = "".join(
            f" It takes {', '.join(names)} as [{home}](#{_anchor(home)}) does."
            for home, names in shared.items()
        )
        table = "\n| Key | Default | Meaning |\n|---|---|---|\n" + "".join(rows) if rows else ""
        parts.append(f"## {title}\n\n{inspect.getdoc(model)}{also}\n{table}")
    return "\n".join(parts)


def _anchor(title: str) -> str:
    return re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")


GENERATED = {"config/schema.json": schema, "docs/reference/keys.md": reference}

if __name__ == "__main__":
    for file, make in GENERATED.items():
        (workflow_root() / file).write_text(make(), encoding="utf-8")
