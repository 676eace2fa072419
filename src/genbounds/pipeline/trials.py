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
from genbounds.pipeline.files import Contents, content_hash, natively_read
from genbounds.pipeline.keys import hashed_form
from genbounds.pipeline.logic import digest, module_digest
from genbounds.pipeline.probe import probe


@dataclass(frozen=True)
class Tried:
    contents: Contents
    """Of the files that its text names, and then of the others that it used."""
    facts: ModelFacts | None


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
        if all(content_hash(Path(path)) == known for path, known in kept.contents.items()):
            return kept
    return None


def _tried_anew(subject: Architecture | UserObject, named: Contents, note: Path) -> Tried:
    trial, known = probe(subject), {os.path.realpath(path) for path in named}
    used = [*trial.files, *natively_read([*named, *trial.files], getattr(subject, "args", {}))]
    others = {path: content_hash(Path(path)) for path in {*map(os.path.realpath, used)} - known}
    # By name and content, so that a moved folder gives the same order.
    ordered = sorted(others.items(), key=lambda entry: (Path(entry[0]).name, entry[1]))
    tried = Tried(named | dict(ordered), trial.facts)
    with suppress(GenboundsError):
        write_text(note, msgspec.json.encode(tried).decode())
    return tried
