"""Cache each trial of a user's code for as long as the files that it used stay the same."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from genbounds.core.atomic import write_text
from genbounds.core.errors import GenboundsError
from genbounds.core.user_imports import VARIABLE, matches
from genbounds.data.front_ends.pretrained import BackboneFacts
from genbounds.data.independence import DistributionFacts
from genbounds.networks.facts import ModelFacts
from genbounds.pipeline.files import Contents, fingerprint, paths_named, variables_named
from genbounds.pipeline.keys import hashed_form
from genbounds.pipeline.logic import digest, module_digest
from genbounds.pipeline.probe import Subject, probe


@dataclass(frozen=True)
class Tried:
    contents: Contents
    """These fingerprint the files that its source names, and then the others that it used."""
    facts: ModelFacts | None
    searched: dict[str, str]
    """This has the state of each place where a new file might change what the code does."""
    watched: list[str]
    """A change at these places would change ``contents``. A job may look at no others."""
    no_measure: str = ""
    backbone: BackboneFacts | None = None
    distribution: DistributionFacts | None = None
    asks: Sequence[str] = ()


def _state(place: str) -> str:
    if place.startswith(VARIABLE):
        return fingerprint(place)
    path = Path(place)
    listed = sorted(k.name for k in path.iterdir()) if path.is_dir() else matches(place)
    return digest([listed, os.path.realpath(path)])


class Trials:
    def __init__(self, folder: Path, watched: list[str]) -> None:
        """Keep the trials in ``folder``, and append to ``watched`` the places that each watches."""
        self._folder, self._watched = folder, watched
        self._known: dict[str, Tried] = {}

    def of(self, subject: Subject, named: Contents) -> Tried:
        # The folder and the path count, as the same code finds other files elsewhere.
        identity = [hashed_form(subject), named, os.getcwd(), os.environ.get("PYTHONPATH")]  # noqa: PTH109
        if (key := digest([identity, module_digest(probe.__module__)])) not in self._known:
            note = self._folder / f"{key}.json"
            self._known[key] = _still_true(note) or _tried_anew(subject, named, note)
            self._watched += self._known[key].watched
        return self._known[key]


def _still_true(note: Path) -> Tried | None:
    with suppress(OSError, msgspec.DecodeError, GenboundsError):
        kept = msgspec.json.decode(note.read_bytes(), type=Tried)
        same = (fingerprint(path) == known for path, known in kept.contents.items())
        if all(same) and all(_state(place) == known for place, known in kept.searched.items()):
            return kept
    return None


def _distinct(paths: list[str], named: Contents) -> Contents:
    """Fingerprint each new file once, by the name that opened it, so that links are followed
    anew."""

    def place(path: str) -> Path:
        return Path(path).parent.resolve() / Path(path).name

    def order(path: str) -> tuple[str, str]:
        """Sort so that moving a folder keeps the order, and swapping two files' contents does
        not."""
        name = Path(path).name
        return name, fingerprint(path) if name == "__init__.py" else path

    known = {Path(path).resolve() for path in named} | set(map(place, named))
    others = {place(path): path for path in sorted(paths) if place(path) not in known}
    return {path: fingerprint(path) for path in sorted(others.values(), key=order)}


def _is_setting(variable: str) -> bool:
    """Tell whether its value counts. One that names a path counts only by the files read there."""
    value = os.environ.get(variable.removeprefix(VARIABLE))
    return value is not None and not (os.sep in value and os.path.exists(value))  # noqa: PTH110


def _tried_anew(subject: Subject, named: Contents, note: Path) -> Tried:
    trial = probe(subject)
    is_measure = not (trial.facts or trial.no_measure or trial.distribution)
    files = [*named, *trial.files]
    spelt = list(paths_named(files, getattr(subject, "args", {}), is_tried=not is_measure))
    unseen = [path for path, is_unseen in spelt if is_unseen]
    variables = sorted({*trial.variables, *(variables_named(files) if is_measure else ())})
    contents = named | _distinct([*trial.files, *filter(os.path.isfile, unseen)], named)
    contents |= {name: fingerprint(name) for name in variables if _is_setting(name)}
    watched = [*trial.searched, *unseen, *variables]
    states = {place: _state(place) for place in (*watched, *dict(spelt), *contents)}
    found = trial.no_measure, trial.backbone, trial.distribution, trial.asks
    tried = Tried(contents, trial.facts, states, watched, *found)
    with suppress(GenboundsError):
        write_text(note, msgspec.json.encode(tried).decode())
    return tried
