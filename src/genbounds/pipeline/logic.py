"""The digest of the code that a stage runs, which is a part of its jobs' keys.

It covers the syntax trees of the stage's script and of all that this imports from genbounds, so an
edit reruns the stage. That is never stale, but it would cost users their weights at each upgrade.
Two things spare the costly stages, which are those in ``revisions.json``. Their digests leave out
the wording of messages and the modules that compute nothing. And that file names the one digest
that ``make accept`` found to compute what an earlier revision did, so keys keep that revision.
"""

import ast
import hashlib
import json
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from genbounds.store.layout import workflow_root

PACKAGE = Path(__file__).parents[1]
REVISIONS = Path(__file__).with_name("revisions.json")
ANY_KIND = "any"

COMPUTE_NOTHING = (
    "pipeline.running",
    "core.errors",
    "core.progress",
    "store.layout",
    "store.origin",
)
"""A costly stage's digest leaves out these modules, and whatever only they import."""
AFTER_THE_SCORE = (
    "certificates.claims",
    "certificates.premises",
    "certificates.row",
    "certificates.tails",
    "methods.*.bounds",
    "methods.*.descriptions",
    "methods.*.theorems",
)
"""It leaves these out too, as they serve a method's check and bound, and never its fit or score."""
AROUND_EVERY_STAGE = ("genbounds.core.devices", "genbounds.store.resume")
"""Only ``running`` imports these, but they set a GPU's arithmetic and restore a killed job."""
IGNORE_ANNOTATIONS = {
    "cache",
    "cached_property",
    "classmethod",
    "contextmanager",
    "property",
    "staticmethod",
}
"""Any other decorator may act on a function's annotations, as ``singledispatch`` does."""


class Accepted(TypedDict):
    digest: str
    revisions: dict[str, str]
    """The revision for each kind of data, front end or model that the stage takes, or for any."""


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def imported_names(tree: ast.AST, package: str = "") -> Iterator[str]:
    """Yield every dotted name that may be a module which this code imports, also in a function."""
    for node in ast.iter_child_nodes(tree):
        match node:
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom():
                start = package.rsplit(".", node.level - 1)[0] if node.level else ""
                yield from (
                    ".".join(filter(None, (start, node.module, k.name))) for k in node.names
                )
            case ast.If(test=ast.Name("TYPE_CHECKING"), orelse=[]):
                pass
            case ast.stmt() | ast.excepthandler() | ast.match_case():
                yield from imported_names(node, package)


def source_files(root: Path, dotted: str) -> Iterator[Path]:
    """Yield the files under ``root`` that an import of this name runs."""
    for part in dotted.split("."):
        root = root / part
        yield from (
            path for path in (root.with_suffix(".py"), root / "__init__.py") if path.is_file()
        )


def _is_prose(node: ast.expr) -> bool:
    """Say whether a string has a space in it. A single word may well be a key."""
    match node:
        case ast.Constant(str(text)):
            return " " in text
        case ast.JoinedStr(parts):
            return any(map(_is_prose, parts))
    return False


def _evaluated(node: ast.expr | None) -> list[ast.expr]:
    """List the expressions in a message that run code, and so may have side effects."""
    match node:
        case None | ast.Constant() | ast.Name():
            return []
        case ast.JoinedStr(parts):
            return [found for part in parts for found in _evaluated(part)]
        case ast.FormattedValue(value, _, specification):
            return _evaluated(value) + _evaluated(specification)
    return [node]


class _Syntax:
    """A module as nested lists, in two parts: its logic, and the wording of its messages.

    Comments, docstrings and annotations that have no effect are in neither.
    """

    def __init__(self, tree: ast.Module) -> None:
        self.wording: list[str] = []
        self._used: set[str] = set()
        self._prose: list[tuple[str, ast.expr, list[Any]]] = []
        self.logic = self._of(tree, tree)
        # Only now is it known which variables serve nothing but messages.
        for name, value, place in self._prose:
            is_logic = self._used & {name, "locals", "vars"}
            place.append(self._of(value, tree) if is_logic else self._message(value))

    def _message(self, node: ast.expr) -> list[Any]:
        self.wording.append(ast.dump(node))
        return [self._of(part, node) for part in _evaluated(node)]

    def _argument(self, node: ast.expr, scope: ast.AST) -> Any:
        """Read an argument of an exception, which need not be a message."""
        if isinstance(node, ast.Name):
            return node.id
        return self._message(node) if _is_prose(node) else self._of(node, scope)

    def _of(self, node: Any, scope: ast.AST) -> Any:
        match node:
            case list():
                return [found for item in node if (found := self._of(item, scope))]
            case ast.Name(name):
                self._used.add(name)
                return name
            case ast.Constant(value):
                return ["Constant", repr(value)]
            case ast.Call(ast.Name("GenboundsError"), [text], []):
                return ["GenboundsError", self._argument(text, scope)]
            case ast.stmt():
                return self._statement(node, scope)
            case ast.AST():
                return self._fields(node, scope)
        return [repr(node)]

    def _statement(self, node: ast.stmt, scope: ast.AST) -> Any:
        match node:
            case ast.Expr(ast.Constant()) | ast.If(test=ast.Name("TYPE_CHECKING"), orelse=[]):
                return None
            case ast.ImportFrom("typing" | "collections.abc", names) if not any(
                k.asname for k in names
            ):
                return None
            case ast.Expr(
                ast.Call(ast.Attribute(ast.Name("log"), "debug" | "info" | "warning"), texts, [])
            ):
                return [part for text in texts for part in self._message(text)]
            case ast.Raise(ast.Call(function, arguments, keywords), cause):
                given = [self._argument(argument, scope) for argument in arguments]
                return ["Raise", given, self._of([function, keywords, cause], scope)]
            case ast.Assign([ast.Name(name)], text) if isinstance(
                scope, ast.FunctionDef
            ) and _is_prose(text):
                self._used.update(k.id for k in ast.walk(text) if isinstance(k, ast.Name))
                self._prose.append((name, text, place := ["Assign", name]))
                return place
            case ast.ClassDef(name, [ast.Name("GenboundsError")]):  # it only words a message
                self.wording.append(digest(self._fields(node, node)))
                return ["GenboundsError", name]
            case ast.Global(names):
                self._used.update(names)
            # A class's annotations stay, as they define its fields and convert their values.
            case ast.AnnAssign(target, _, value) if value and not isinstance(scope, ast.ClassDef):
                return self._statement(ast.Assign([target], value), scope)
            case ast.FunctionDef(decorator_list=decorators):
                if IGNORE_ANNOTATIONS.issuperset(map(ast.unparse, decorators)):
                    node.returns = None
                    for part in ast.iter_child_nodes(node.args):
                        if isinstance(part, ast.arg):
                            part.annotation = None
        return self._fields(
            node, node if isinstance(node, ast.FunctionDef | ast.ClassDef) else scope
        )

    def _fields(self, node: ast.AST, scope: ast.AST) -> list[Any]:
        """Empty fields are left out, as they differ between Python versions."""
        fields = ((k, self._of(v, scope)) for k, v in ast.iter_fields(node) if v is not None)
        return [type(node).__name__, *(field for field in fields if field[1])]


class _File(NamedTuple):
    logic: str
    with_wording: str
    imports: list[str]


PARSED: dict[str, Any] = {}
"""What was found in each file, by its path and content. A warm process gets this from planning."""


@cache
def _read(path: Path) -> _File:
    source = path.read_bytes()
    if (name := f"{path} {hashlib.sha256(source).hexdigest()}") not in PARSED:
        tree = ast.parse(source)
        package = path.parent.relative_to(PACKAGE.parent).parts if PACKAGE in path.parents else ()
        imports, syntax = list(imported_names(tree, ".".join(package))), _Syntax(tree)
        logic = digest(syntax.logic)
        PARSED[name] = _File(logic, digest([logic, syntax.wording]), imports)
    return _File(*PARSED[name])


@cache
def _library_files(name: str, is_costly: bool) -> list[Path]:
    package, _, inside = name.partition(".")
    left_out = (*COMPUTE_NOTHING, *AFTER_THE_SCORE) if is_costly else ()
    is_left_out = any(fnmatchcase(f"{inside}.", f"{pattern}.*") for pattern in left_out)
    return [*source_files(PACKAGE, inside)] if package == "genbounds" and not is_left_out else []


def _digests(files: dict[str, _File], names: Iterable[str], is_costly: bool) -> dict[str, str]:
    """Add the modules of these names to ``files``, with all that they import."""
    waiting = set(names)
    while waiting:
        for path in _library_files(waiting.pop(), is_costly):
            if (name := path.relative_to(PACKAGE.parent).as_posix()) not in files:
                files[name] = _read(path)
                waiting.update(files[name].imports)
    # The cheap stages write messages into users' tables, as notes.
    return {name: k.logic if is_costly else k.with_wording for name, k in files.items()}


@cache
def file_digests(stage: str, modules: tuple[str, ...] = ()) -> dict[str, str]:
    """Give a digest for each file that counts. The stage imports ``modules`` by name."""
    script = _read(workflow_root() / (name := f"scripts/{stage}.py"))
    imports = (*script.imports, *modules, *AROUND_EVERY_STAGE)
    return _digests({name: script}, imports, is_costly=stage in accepted_stages())


@cache
def module_digest(name: str) -> str:
    """Give one digest for a module of the library and all that it imports, messages included."""
    return digest(_digests({}, [name], is_costly=False))


@cache
def accepted_stages() -> dict[str, Accepted]:
    return dict(json.loads(REVISIONS.read_text(encoding="utf-8")))


@cache
def revision(stage: str, kind: str = ANY_KIND, modules: tuple[str, ...] = ()) -> str:
    """Give what stands for the stage's logic in a key."""
    present, accepted = digest(file_digests(stage, modules)), accepted_stages().get(stage)
    if accepted is None or accepted["digest"] != present:
        return present
    return accepted["revisions"].get(kind, present)
