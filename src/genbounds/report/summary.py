"""Summarise a study: what it did, what it found, and its headline numbers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from genbounds.report.about_validity import is_on_trial
from genbounds.report.briefs import brief_of
from genbounds.report.declarations import Brief
from genbounds.report.risks import other_risk
from genbounds.report.tables import Tables, VariantTables

MAX_ANSWERED = 3
HEADLINES = (
    *("against", "scorecard", "ranking", "validity", "certificates"),
    *("bounds", "s_prime", "measures", "runs"),
)
OPTIMIZERS = {"sgd": "SGD", "sgld": "SGLD", "adam": "Adam", "adamw": "AdamW"}
OPTIMIZERS |= {"entropy_sgd": "Entropy-SGD", "entropy_sgld": "Entropy-SGLD", "one_step": "one step"}
DATA = {"mnist": "MNIST", "fashion-mnist": "Fashion-MNIST", "cifar10": "CIFAR-10"}
DATA |= {"deformed-mnist": "deformed MNIST"}


@dataclass(frozen=True)
class Summary:
    setup: str
    answers: dict[str, str]
    """The first few variants have an answer each, under their labels."""
    warnings: list[str]
    headline: Brief


def _data(data: Mapping[str, Any]) -> str:
    name = data.get("name", "several data sets")
    if name == "hyperspheres":
        space = f" in {data['dim']:,} dimensions" if "dim" in data else ""
        return f"two concentric spheres{space}"
    if ".py:" in name:
        return f"drawn by {PurePath(name).name}"
    if name == "file":
        groups = "" if data.get("groups") is None else ", in groups, which m counts"
        return PurePath(data.get("path", "your files")).name + groups
    return ("binary " if data.get("binary") else "") + str(DATA.get(name, name))


def _model(model: Mapping[str, Any], is_regression: bool) -> str:
    name, hidden = model.get("name", "several"), model.get("hidden")
    if name == "mlp":
        linear = "a linear model" if is_regression else "a linear classifier"
        name = linear if hidden == [] else "a dense ReLU network"
        if hidden:
            name += " with hidden layers of " if hidden[1:] else " with a hidden layer of "
            name += ", ".join(f"{k:,}" for k in hidden)
    front_end = model.get("front_end")
    return f"{name}, on {front_end.get('name', 'fixed')} features" if front_end else str(name)


def setup_line(config: Mapping[str, Any], tables: Tables) -> str:
    """Describe the study in one line. The resolved config's top level has what all variants
    share."""
    train = config.get("train", {})
    name = train.get("optimizer", "several optimisers")
    training = "elsewhere" if config.get("checkpoints") else OPTIMIZERS.get(name, name)
    if "batch_size" in train and name != "one_step":
        training += f" with batches of {train['batch_size']:,}"
    varied = [*config["sweep"], *(["the case"] if config["cases"] else [])]
    model = _model(config.get("model", {}), bool(other_risk(tables["runs"])))
    return (
        f"Data: {_data(config.get('data', {}))}. Model: {model}. "
        f"Training: {training}. Runs: {len(tables['runs'])}"
        f"{', varying ' + ', '.join(varied) if varied else ''}."
    )


def _answers(tables: Tables) -> Iterator[tuple[str, str]]:
    verdicts = [entry for table in tables.declared for entry in table.summary(tables)]
    if len(tables.variants) > MAX_ANSWERED and verdicts:
        yield from ((label, " ".join(sentences)) for label, sentences in verdicts[:MAX_ANSWERED])
        return
    shown = tables.variants
    if len(shown) > MAX_ANSWERED + 1:
        shown = shown[:MAX_ANSWERED]
    for label in shown:
        variant = VariantTables(tables, label)
        yield label, " ".join(text for table in tables.declared for text in table.answer(variant))
    if more := len(tables.variants) - len(shown):
        yield f"{more} more variants", "They are in the study's tables."


def summary_of(tables: Tables, config: Mapping[str, Any], warnings: Sequence[str]) -> Summary:
    declared = {table.name: table for table in tables.declared}
    if not is_on_trial(tables):
        declared.pop("validity", None)
    briefs = (brief_of(declared[name], tables) for name in HEADLINES if name in declared)
    leads = (entry for table in tables.declared for entry in table.lead(tables))
    conclusions = (entry for table in tables.declared for entry in table.conclusion(tables))
    return Summary(
        setup_line(config, tables),
        dict([*leads, *_answers(tables), *conclusions]),
        [*warnings, *(text for table in tables.declared for text in table.warnings(tables))],
        next((brief for brief in briefs if brief.groups), Brief([], {}, "")),
    )
