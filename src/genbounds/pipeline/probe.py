"""Try a user's code or a model out before any job starts, and see which files it uses. A process
of its own keeps torch out of planning."""

import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from pydantic import TypeAdapter

from genbounds.core.errors import GenboundsError
from genbounds.core.user_imports import files_used, places_searched, variables_used
from genbounds.core.usercode import UserObject, exit_fault
from genbounds.data import independence
from genbounds.data.front_ends.pretrained import BackboneFacts, Pretrained
from genbounds.data.independence import DistributionFacts
from genbounds.data.own_distribution import OwnDistribution
from genbounds.measures.own import named_arguments
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.networks.facts import ModelFacts, check_size
from genbounds.networks.network import Architecture, Network
from genbounds.networks.own import OwnModel
from genbounds.networks.text_models import Transformers

CODE, DISTRIBUTION = "code", "distribution"


@dataclass(frozen=True)
class Trial:
    files: list[str]
    searched: list[str]
    variables: list[str]
    facts: ModelFacts | None = None
    no_measure: str = ""
    """If the object cannot serve as a bound or a measure, this says why."""
    backbone: BackboneFacts | None = None
    distribution: DistributionFacts | None = None
    asks: Sequence[str] = ()
    """A bound or a measure asks for these arguments."""


Subject = Architecture | UserObject | Pretrained | OwnDistribution


def probe(subject: Subject) -> Trial:
    """Run a model or a distribution, or only load any other object, in a new process."""
    with TemporaryDirectory() as folder:
        # The answer goes to a file, as the user's code may print to stdout.
        answer = Path(folder, "answer.json")
        kind = getattr(subject, "name", CODE)
        kind = DISTRIBUTION if isinstance(subject, OwnDistribution) else kind
        command = [sys.executable, "-P", "-m", __name__, kind, str(answer)]
        given = msgspec.json.encode(vars(subject))
        done = subprocess.run(command, input=given, capture_output=True)
        if not answer.exists():
            last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise GenboundsError(f"trying it out ended its process. {last_words}")
        found: Trial | str = msgspec.json.decode(answer.read_bytes(), type=Trial | str)
    if isinstance(found, str):
        raise GenboundsError(found)
    return found


def _facts(architecture: Architecture) -> ModelFacts:
    import torch

    from genbounds.networks.inspection import inspect, tells_dtypes_apart

    if not isinstance(architecture, OwnModel | Transformers):
        with torch.device("meta"):  # This takes no memory.
            parameters = architecture.module().parameters()
        check_size(sum(parameter.numel() for parameter in parameters))
    facts = inspect(network := Network(architecture, architecture.initial_weights(0)))
    if not isinstance(architecture, OwnModel) or architecture.dtype == OwnModel.dtype:
        return facts
    with_floats = replace(architecture, dtype=OwnModel.dtype)
    return replace(facts, minds_dtype=tells_dtypes_apart(network, with_floats))


def _seen() -> Trial:
    return Trial(files_used(), places_searched(), variables_used())


def _as_measure(function: object, name: str) -> Trial:
    try:
        return replace(_seen(), asks=named_arguments(function, name))
    except (GenboundsError, ValueError) as error:  # A built-in function has no signature.
        return replace(_seen(), no_measure=str(error))


def _answer(kind: str, given: bytes) -> Trial | str:
    try:
        if kind == CODE:
            code = msgspec.json.decode(given, type=UserObject)
            return _as_measure(code.load(), code.object)
        if kind == DISTRIBUTION:
            drawn = independence.tried(OwnDistribution.model_validate_json(given))
            return replace(_seen(), distribution=drawn)
        if kind == "pretrained":
            from genbounds.data.front_ends.backbone import tried

            return Trial([], [], [], backbone=tried(Pretrained.model_validate_json(given)))
        facts = _facts(TypeAdapter(ARCHITECTURES[kind]).validate_json(given))
        return replace(_seen(), facts=facts)
    except GenboundsError as error:
        return str(error)
    except SystemExit as error:
        return exit_fault(error)
    except Exception as error:
        return f"it cannot be applied to a batch of inputs: {type(error).__name__}: {error}"


if __name__ == "__main__":
    outcome = _answer(sys.argv[1], sys.stdin.buffer.read())
    Path(sys.argv[2]).write_bytes(msgspec.json.encode(outcome))
