"""Adds the jobs of one study to a plan, and refuses that study by the key that is at fault."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from genbounds.core.errors import GenboundsError
from genbounds.core.usercode import UserObject
from genbounds.pipeline.files import Contents
from genbounds.pipeline.jobs import Cost, Job
from genbounds.pipeline.keys import hashed_form
from genbounds.pipeline.logic import ANY_KIND
from genbounds.pipeline.planner import Planner
from genbounds.pipeline.settings.messages import ConfigError


class Part(NamedTuple):
    """The data, front end, model, risk or bound that a job gets beside its settings."""

    role: str
    settings: dict[str, Any]
    """These are in their hashed form."""
    files: Contents | None = None


class JobMaker:
    def __init__(self, planner: Planner, study_name: str, label: str) -> None:
        self.planner, self._study_name, self.label = planner, study_name, label

    def add(
        self,
        stage: str,
        settings: object,
        inputs: Mapping[str, Job],
        cost: Cost | None = None,
        parts: Sequence[Part] = (),
        modules: tuple[str, ...] = (),
    ) -> Job:
        """``settings`` is the dataclass that the stage's script asks for, or None. ``modules`` are
        those that it imports by name."""
        form = {part.role: part.settings for part in parts}
        if settings is not None:
            form |= hashed_form(settings)
        kind = next((part.settings["name"] for part in parts if part.role != "risk"), ANY_KIND)
        files = {part.role: part.files for part in parts if part.files}
        return self.planner.add(
            stage, self.label, form, inputs, cost, kind=kind, files=files, modules=modules
        )

    def own_code(self, key: str, written: str) -> tuple[UserObject, Contents]:
        """Return what ``file.py:name`` names, and the files that loading it uses."""
        code, named = self.located_code(key, written)
        with self.about(key):
            return code, self.planner.trials.of(code, named).contents

    def own_measure(self, key: str, written: str) -> tuple[Part, Sequence[str]]:
        """Return a bound or a measure, whose signature must fit, and the arguments it asks for."""
        code, named = self.located_code(key, written)
        with self.about(key):
            tried = self.planner.trials.of(code, named)
        if tried.no_measure:
            raise self.refusal(key, tried.no_measure)
        return Part("bound", hashed_form(code), tried.contents), tried.asks

    def located_code(self, key: str, written: str) -> tuple[UserObject, Contents]:
        """Find the code without running it, and so with only the files that its text imports."""
        file, _, name = written.rpartition(":")
        with self.about(key):
            path, contents = self.planner.user_file(file, name)
        return UserObject(path, name), contents

    def tell(self, text: str, is_warning: bool = False) -> None:
        """Before any training. A warning is on the study's page too."""
        self.planner.plan.notices.setdefault(self._study_name, {})[text] = is_warning

    def refusal(self, key: str, message: str) -> ConfigError:
        return ConfigError(self._study_name, key, message)

    @contextmanager
    def about(self, key: str) -> Iterator[None]:
        """Turns an error into a refusal."""
        try:
            yield
        except ConfigError:
            raise
        except GenboundsError as error:
            raise self.refusal(key, str(error)) from error
