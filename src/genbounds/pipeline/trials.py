"""The trials of users' code, each kept for as long as the files that it used stay the same."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from genbounds.core.atomic import write_text
from genbounds.core.errors import GenboundsError
from genbounds.core.usercode import UserObject
from genbounds.networks.facts import ModelFacts
from genbounds.networks.network import Architecture
from genbounds.pipeline.files import Contents, content_hash, paths_named
from genbounds.pipeline.keys import hashed_form
from genbounds.pipeline.logic import digest, module_digest
from genbounds.pipeline.probe import probe


@dataclass(frozen=True)
class Tried:
    contents: Contents
    """Of the files that its text names, and then of the others that it used."""
    facts: ModelFacts | None
    searched: dict[str, str]
    """The state of each place where a new file might change what it does."""
    no_measure: str = ""


def _state(place: str) -> str:
    path = Path(place)
    return digest(sorted(k.name for k in path.iterdir()) if path.is_dir() else path.exists())


class Trials:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[str, Tried] = {}

    def of(self, subject: Architecture | UserObject, named: Contents) -> Tried:
        # With the places, as the same code elsewhere finds other files.
        identity = [hashed_form(subject), named, os.getcwd(), os.environ.get("PYTHONPATH")]  # noqa: PTH109
        if (key := digest([identity, module_digest(probe.__module__)])) not in self._known:
            note = self._folder / f"{key}.json"
            self._known[key] = _still_true(note) or _tried_anew(subject, named, note)
        return self._known[key]


def _still_true(note: Path) -> Tried | None:
    with suppress(OSError, msgspec.DecodeError, GenboundsError):
        kept = msgspec.json.decode(note.read_bytes(), type=Tried)
        same = (content_hash(Path(path)) == known for path, known in kept.contents.items())
        if all(same) and all(_state(place) == known for place, known in kept.searched.items()):
            return kept
    return None


def _tried_anew(subject: Architecture | UserObject, named: Contents, note: Path) -> Tried:
    trial, known = probe(subject), {os.path.realpath(path) for path in named}
    spelt = dict(paths_named([*named, *trial.files], getattr(subject, "args", {})))
    used = [*trial.files, *(k for k, is_unseen in spelt.items() if is_unseen and Path(k).is_file())]
    others = {path: content_hash(Path(path)) for path in {*map(os.path.realpath, used)} - known}
    # By name and content, so that a moved folder gives the same order.
    ordered = sorted(others.items(), key=lambda entry: (Path(entry[0]).name, entry[1]))
    states = {place: _state(place) for place in (*trial.searched, *spelt)}
    tried = Tried(named | dict(ordered), trial.facts, states, trial.no_measure)
    with suppress(GenboundsError):
        write_text(note, msgspec.json.encode(tried).decode())
    return tried
