"""What a user's code imports and reads: from source, as a script would, and on the record."""

import fnmatch
import glob
import os
import pkgutil
import site
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, wraps
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

from genbounds.core.errors import GenboundsError

SYSTEM = ("/proc", "/sys", "/etc", "/usr/lib", "/usr/share/fonts", "/usr/share/zoneinfo")
OF_THE_MACHINE = (
    *("HOME", "PATH", "PWD", "USER", "TMPDIR", "HOSTNAME", "*RANK", "WORLD_SIZE", "*_TOKEN"),
    *("CUDA_*", "SLURM_*", "*_NUM_THREADS", "GENBOUNDS_*"),
)
"""Environment variables that say where a job runs, and not what it computes."""
VARIABLE = "$"

_code: set[str] = set()
_read: set[str] = set()
_written: set[str] = set()
_listed: set[str] = set()
_patterns: set[str] = set()
_variables: set[str] = set()
_being_copied: set[str] = set()


@cache
def _installed() -> tuple[str, ...]:
    """Libraries and their caches. Their versions are recorded, and not hashed."""
    folders = [os.path.dirname(os.__file__), *site.getsitepackages(), site.getusersitepackages()]  # noqa: PTH120
    folders += [sys.pycache_prefix] if sys.pycache_prefix else []
    folders += [*SYSTEM, str(Path(__file__).parents[1]), "~/.cache", "~/.config"]
    return tuple(f"{Path(folder).expanduser().resolve()}{os.sep}" for folder in folders)


def _is_users(path: str) -> bool:
    return not os.path.realpath(path).startswith(_installed()) and "__pycache__" not in path


def _called_by_user() -> bool:
    """A library that the user's code imports reads its own files, which do not count."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename not in _code:
        # To show a warning or a stack, linecache reads the source of every caller.
        if frame.f_code.co_name == "<module>" or frame.f_globals.get("__name__") == "linecache":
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
    elif event == "sqlite3.connect" and _called_by_user():
        name = os.fsdecode(arguments[0]).removeprefix("file:").partition("?")[0]
        if name not in ("", ":memory:"):
            _read.add(os.path.abspath(name))  # noqa: PTH100
    elif event in ("os.listdir", "os.scandir") and isinstance(arguments[0], str | os.PathLike):
        path, by = os.path.abspath(arguments[0]), sys._getframe(1).f_code.co_filename  # noqa: PTH100
        if "importlib" not in by and _called_by_user() and _is_users(path):
            _listed.add(path)


def _watch(owner: Any, name: str, note: Callable[..., None]) -> None:
    """For a call that raises no audit event. It counts where the user's own code makes it."""
    original = getattr(owner, name)

    @wraps(original)
    def watched(*arguments: Any, **named: Any) -> Any:
        frame: FrameType | None = sys._getframe(1)
        while frame and frame.f_globals.get("__name__") in ("os", "collections.abc"):
            frame = frame.f_back
        if arguments and frame and frame.f_code.co_filename in _code:
            note(*arguments)
        return original(*arguments, **named)

    setattr(owner, name, watched)


def _note_sought(path: Any) -> None:
    if isinstance(path, str | os.PathLike) and _is_users(place := os.path.abspath(path)):  # noqa: PTH100
        _read.add(place)


def _note_copy(environment: Any) -> None:
    """Code that hands the whole environment on, as to a subprocess, depends on no part of it."""
    _being_copied.update(environment)


def _note_variable(environment: object, name: Any) -> None:
    if name in _being_copied:
        _being_copied.remove(name)
    elif not any(fnmatch.fnmatchcase(str(name), pattern) for pattern in OF_THE_MACHINE):
        _variables.add(f"{VARIABLE}{name}")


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
    for owner, name in (
        (os.path, "exists"),
        (os.path, "isfile"),
        (Path, "exists"),
        (Path, "is_file"),
    ):
        _watch(owner, name, _note_sought)
    _watch(type(os.environ), "__getitem__", _note_variable)
    _watch(type(os.environ), "__iter__", _note_copy)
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
    """Its ``DEPENDS_ON``: variables, and files or patterns from the working folder or its own."""
    for name in map(str, [declared] if isinstance(declared, str | os.PathLike) else declared):
        places = [os.path.abspath(place) for place in (name, path.parent / name)]  # noqa: PTH100
        if name.startswith(VARIABLE):
            _variables.add(name)
        elif "*" in name:
            _patterns.update(places)
            _read.update(file for pattern in places for file in matches(pattern))
        elif files := [place for place in places if Path(place).is_file()]:
            _read.update(files)
        else:
            raise GenboundsError(
                f"{path}: DEPENDS_ON names {name}, which is no file. Correct it or, for a file "
                "that may be missing, add a *."
            )


def matches(pattern: str) -> list[str]:
    """Only the * is special, as a folder's name may hold brackets."""
    return sorted(glob.glob("*".join(map(glob.escape, pattern.split("*")))))  # noqa: PTH207


def files_used() -> list[str]:
    """By users' code in this process so far, apart from those that it wrote itself."""
    return sorted(path for path in _read - _written if Path(path).is_file())


def variables_used() -> list[str]:
    return sorted(_variables)


def places_searched() -> list[str]:
    """The folders that it listed, the files that it did not find, and the declared patterns."""
    missing = {path for path in _read - _written if not Path(path).exists()}
    return sorted(_listed | missing | _patterns)


def unwatched(watched: Iterable[str]) -> list[str]:
    """What it has looked at beyond these, in the form in which ``DEPENDS_ON`` would declare it."""

    def is_declared(place: str) -> bool:
        """A pattern also covers the listing of the folders that it searches."""
        patterns = [part for k in _patterns for part in (Path(k), *Path(k).parents)]
        return any(Path(place).match(glob.escape(str(k)).replace("[*]", "*")) for k in patterns)

    def is_near(place: str) -> bool:
        """Libraries look for their own files in many other places."""
        folders = [Path.cwd(), *(Path(file).parent for file in _code)]
        return any(map(Path(place).is_relative_to, folders))

    others = [*{*places_searched()} - _patterns - {*watched}]
    places = (place for place in others if is_near(place) and not is_declared(place))
    patterns = [f"{place}/*" if Path(place).is_dir() else f"{place}*" for place in places]
    return sorted([*patterns, *_variables - {*watched}])
