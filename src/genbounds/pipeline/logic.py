"""The logic that a stage runs, as a part of its jobs' keys.

A stage's digest covers the syntax trees of its script and of all that this imports from genbounds,
less comments. So any edit reruns it, which is never stale but would cost users their weights at
each upgrade. For the costly stages, ``revisions.json`` therefore names the one digest that
``make accept`` found to compute what an earlier revision did, and keys go on using that revision.
"""

import ast
import hashlib
import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

from genbounds.store.layout import workflow_root

PACKAGE = Path(__file__).parents[1]
REVISIONS = Path(__file__).with_name("revisions.json")
ANY_KIND = "any"


class Accepted(TypedDict):
    digest: str
    revisions: dict[str, str]
    """For each kind of data, front end or model that the stage takes, or for ``any``."""


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def imported_names(tree: ast.AST) -> Iterator[str]:
    """Every dotted name that may be a module which this code imports when it runs."""
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names)
        elif isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            continue
        elif isinstance(node, ast.stmt | ast.excepthandler | ast.match_case):
            yield from imported_names(node)


def source_files(root: Path, dotted: str) -> Iterator[Path]:
    """The files under ``root`` that an import of this name runs."""
    for part in dotted.split("."):
        root = root / part
        yield from (
            path for path in (root.with_suffix(".py"), root / "__init__.py") if path.is_file()
        )


def _logic(node: Any) -> Any:
    """Empty fields are left out, as they differ between Python versions."""
    if isinstance(node, list):
        return [_logic(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.Constant) or not isinstance(node, ast.AST):
        return repr(getattr(node, "value", node))
    fields = ((name, _logic(value)) for name, value in ast.iter_fields(node) if value is not None)
    return [type(node).__name__, *(field for field in fields if field[1])]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _library_files(names: Iterable[str]) -> set[Path]:
    inside = (name.partition(".")[2] for name in names if name.startswith("genbounds."))
    return {path for name in inside for path in source_files(PACKAGE, name)}


@cache
def _read(path: Path) -> tuple[str, set[Path]]:
    tree = ast.parse(path.read_bytes())
    return digest(_logic(tree)), _library_files(imported_names(tree))


@cache
def file_digests(stage: str, modules: tuple[str, ...] = ()) -> dict[str, str]:
    """For each file that the stage may run. ``modules`` are those that it imports by name."""
    script = f"scripts/{stage}.py"
    own, imports = _read(workflow_root() / script)
    return {script: own} | _with_imports(imports | _library_files(modules))


@cache
def module_digest(name: str) -> str:
    """Of one of the library's modules, with all that it imports."""
    return digest(_with_imports(_library_files([name])))


def _with_imports(waiting: set[Path]) -> dict[str, str]:
    found: dict[str, str] = {}
    while waiting:
        path = waiting.pop()
        name = path.relative_to(PACKAGE.parent).as_posix()
        if name not in found:
            found[name], imports = _read(path)
            waiting |= imports
    return found


@cache
def accepted_stages() -> dict[str, Accepted]:
    return dict(json.loads(REVISIONS.read_text(encoding="utf-8")))


@cache
def revision(stage: str, kind: str = ANY_KIND, modules: tuple[str, ...] = ()) -> str:
    """What stands for the stage's logic in a key."""
    present, accepted = digest(file_digests(stage, modules)), accepted_stages().get(stage)
    if accepted is None or accepted["digest"] != present:
        return present
    return accepted["revisions"].get(kind, present)
