"""Users' own Python, named as ``file.py:name``."""

import inspect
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


@contextmanager
def _reporting_errors_in(path: Path) -> Iterator[None]:
    """Around the user's code. An exception becomes one line that points into the file."""
    try:
        with importing_as_script(path):
            yield
    except GenboundsError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else str(path)
        raise GenboundsError(f"{place}: {type(error).__name__}: {error}") from error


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
