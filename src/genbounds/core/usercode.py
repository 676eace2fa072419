"""Users' own Python, named as ``file.py:name``."""

import inspect
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from genbounds.core.errors import GenboundsError
from genbounds.core.user_imports import importing_as_script, note_declared


def exit_fault(error: SystemExit) -> str:
    return (
        f"it calls sys.exit({error.code!r}), as argparse may. Put what only a script should do "
        'under if __name__ == "__main__".'
    )


def check_still_in(folder: Path, culprit: str) -> None:
    if Path.cwd() != folder:
        os.chdir(folder)
        raise GenboundsError(
            f"{culprit} calls os.chdir, so results would land in another folder. Remove that, and "
            "find its files from Path(__file__).parent."
        )


@contextmanager
def _reporting_errors_in(path: Path) -> Iterator[None]:
    """Around the user's code. An exception becomes one line that points into the file."""
    folder = Path.cwd()
    try:
        with importing_as_script(path):
            yield
    except GenboundsError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else str(path)
        fault = (
            exit_fault(error)
            if isinstance(error, SystemExit)
            else f"{type(error).__name__}: {error}"
        )
        raise GenboundsError(f"{place}: {fault}") from error
    check_still_in(folder, str(path))


@dataclass(frozen=True)
class UserObject:
    """What a config names as ``file.py:object``."""

    path: str
    object: str

    def load(self) -> Any:
        return _load_object(Path(self.path), self.object)

    def reporting_errors(self) -> AbstractContextManager[None]:
        return _reporting_errors_in(Path(self.path))


def _load_object(path: Path, name: str) -> Any:
    """Run the file and return what it calls ``name``. It may import files beside it."""
    module = ModuleType(f"genbounds_user_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    with _reporting_errors_in(path):
        exec(compile(path.read_bytes(), str(path), "exec"), module.__dict__)
        note_declared(path, getattr(module, "DEPENDS_ON", ()))
        return getattr(module, name)


def accepted(function: Callable[..., Any], **offered: Any) -> dict[str, Any]:
    """Those of the offered keyword arguments that the function names."""
    names = inspect.signature(function).parameters
    return {name: value for name, value in offered.items() if name in names}
