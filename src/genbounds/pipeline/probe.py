"""Try a model out before any job starts. A process of its own keeps torch out of planning."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from genbounds.core.errors import GenboundsError
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.networks.facts import ModelFacts
from genbounds.networks.network import Architecture, Network


def probe(architecture: Architecture) -> ModelFacts:
    with TemporaryDirectory() as folder:
        answer = Path(folder, "answer.json")  # and not stdout, to which the user's code may print
        command = [sys.executable, "-P", "-m", __name__, architecture.name, str(answer)]
        done = subprocess.run(command, input=msgspec.json.encode(architecture), capture_output=True)
        if not answer.exists():
            last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise GenboundsError(f"trying the model out ended its process. {last_words}")
        found: ModelFacts | str = msgspec.json.decode(answer.read_bytes(), type=ModelFacts | str)
    if isinstance(found, str):
        raise GenboundsError(found)
    return found


def _answer(architecture: Architecture) -> ModelFacts | str:
    from genbounds.networks.inspection import inspect

    try:
        return inspect(Network(architecture, architecture.initial_weights(0)))
    except GenboundsError as error:
        return str(error)
    except Exception as error:
        return f"it cannot be applied to a batch of inputs: {type(error).__name__}: {error}"


if __name__ == "__main__":
    given = msgspec.json.decode(sys.stdin.buffer.read(), type=ARCHITECTURES[sys.argv[1]])
    Path(sys.argv[2]).write_bytes(msgspec.json.encode(_answer(given)))
