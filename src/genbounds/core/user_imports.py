"""What a user's code imports and reads: from source, as a script would, and on the record."""

import os
import pkgutil
import site
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

from genbounds.core.errors import GenboundsError

SYSTEM = ("/proc", "/sys", "/etc", "/usr/lib", "/usr/share/fonts", "/usr/share/zoneinfo")

_code: set[str] = set()
_read: set[str] = set()
_written: set[str] = set()
_listed: set[str] = set()


@cache
def _installed() -> tuple[str, ...]:
    """Libraries and their caches. Their versions are recorded, and not hashed."""
    folders = [os.path.dirname(os.__file__), *site.getsitepackages(), site.getusersitepackages()]  # noqa: PTH120
    folders += [*SYSTEM, str(Path(__file__).parents[1]), "~/.cache", "~/.config"]
    return tuple(f"{Path(folder).expanduser().resolve()}{os.sep}" for folder in folders)


def _is_users(path: str) -> bool:
    return not os.path.realpath(path).startswith(_installed()) and "__pycache__" not in path


def _called_by_user() -> bool:
    """A library that the user's code imports reads its own files, which do not count."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename not in _code:
        if frame.f_code.co_name == "<module>":
            return False
        frame = frame.f_back
    # A thread's stack does not show who started it, and genbounds starts none that reads.
    return frame is not None or threading.current_thread() is not threading.main_thread()


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "exec" and isinstance(code := arguments[0], CodeType):
        name = code.co_filename
        if name.endswith(".py") and _is_users(name) and _called_by_user():
            _code.add(name)
            _read.add(os.path.abspath(name))  # noqa: PTH100
    elif event == "open" and isinstance(arguments[0], str | bytes | os.PathLike):
        path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
        if _called_by_user() and _is_users(path):
            (_written if arguments[2] & (os.O_WRONLY | os.O_CREAT) else _read).add(path)
    elif event in ("os.listdir", "os.scandir") and isinstance(arguments[0], str | os.PathLike):
        path, by = os.path.abspath(arguments[0]), sys._getframe(1).f_code.co_filename  # noqa: PTH100
        if "importlib" not in by and _called_by_user() and _is_users(path):
            _listed.add(path)


class _FromSource(SourceFileLoader):
    """Cached bytecode is trusted by time stamp and size, so it could hide an edit."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _SourceFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if _called_by_user() else None
        if not (spec and isinstance(spec.loader, SourceFileLoader) and _is_users(spec.loader.path)):
            return None
        spec.loader = _FromSource(name, spec.loader.path)
        return spec


@cache
def _start_watching() -> None:
    _installed()
    sys.addaudithook(_on_event)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _SourceFinder())


@contextmanager
def importing_as_script(path: Path) -> Iterator[None]:
    """The files beside it come first. Libraries of the same names are back afterwards."""
    _start_watching()
    _code.add(str(path))
    folder = str(path.parent)
    beside = {found.name for found in pkgutil.iter_modules([folder])} - {"__main__", "genbounds"}
    clashing = {
        name
        for name in beside & sys.modules.keys() - set(sys.builtin_module_names)
        if not str(getattr(sys.modules[name], "__file__", "")).startswith(f"{folder}{os.sep}{name}")
    }

    def taken_out() -> dict[str, ModuleType]:
        names = [name for name in sys.modules if name.partition(".")[0] in clashing]
        return {name: sys.modules.pop(name) for name in names}

    hidden = taken_out()
    sys.path.insert(0, folder)
    try:
        yield
    finally:
        sys.path.remove(folder)
        if folder not in sys.path:
            sys.path.append(folder)  # for an import inside forward
        taken_out()
        sys.modules.update(hidden)


def note_declared(path: Path, declared: str | os.PathLike[str] | Iterable[Any]) -> None:
    """The files in its ``DEPENDS_ON``, from the working folder or from its own."""
    for name in [declared] if isinstance(declared, str | os.PathLike) else declared:
        places = [place.absolute() for place in (Path(name), path.parent / name) if place.is_file()]
        if not places:
            raise GenboundsError(f"{path}: DEPENDS_ON names {name}, which is no file. Correct it.")
        _read.update(map(str, places))


def files_used() -> list[str]:
    """By users' code in this process so far, apart from those that it wrote itself."""
    return sorted(path for path in _read - _written if Path(path).is_file())


def places_searched() -> list[str]:
    """The folders that it listed and the files that it did not find."""
    return sorted(_listed | {path for path in _read - _written if not Path(path).exists()})
