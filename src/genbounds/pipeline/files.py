"""Users' files, which are known by their content and not by their place or time stamp."""

import ast
import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from genbounds.core.errors import GenboundsError
from genbounds.core.user_imports import VARIABLE
from genbounds.data.formats import MAX_FILE_BYTES, MAX_STREAMED_BYTES, STREAMING, SUFFIXES
from genbounds.data.image_folder import image_files
from genbounds.pipeline.logic import imported_names, source_files

NATIVELY_READ = (".safetensors", ".h5", ".hdf5", ".parquet", ".onnx")
TORCHSCRIPT = (".pt", ".pth")
FILE_NAME = re.compile(r"[^\n\0]{1,200}\.\w{1,12}")
WRITING = re.compile(r"^[\w.]*(save|write|to_)\w*\(|^[\w.]*File\(.*, (mode=)?'[wax]-?'")
TRYING = re.compile(r"exists\(|is_?file\(|except.*(FileNotFound|OS|IO)Error|suppress\(")
ENVIRONMENT = re.compile(r"(?:environ(?:\.get)?[\[(]|getenv\()'(\w+)'")

Contents = dict[str, str]
"""The SHA-256 of a file, and then of each file that it imports or reads, by absolute path.
An environment variable that it reads stands there as ``$NAME``."""


def check_file_size(path: Path) -> None:
    streams = path.suffix.lower() in (*SUFFIXES["npy"], *SUFFIXES["hdf5"])
    size, most = path.stat().st_size, MAX_STREAMED_BYTES if streams else MAX_FILE_BYTES
    if size > most:
        raise GenboundsError(
            f"{path} has {size / 2**30:.1f} GiB, and the limit for a data file is "
            f"{most / 2**30:,.0f} GiB. Use a subset of its rows{STREAMING * (not streams)}."
        )


def content_hash(path: Path) -> str:
    if path.is_dir():  # It is a folder of images, whose names hold their labels.
        listed = [(k.relative_to(path).as_posix(), content_hash(k)) for k in image_files(path)]
        return hashlib.sha256(json.dumps(listed).encode()).hexdigest()
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise GenboundsError(f"cannot read {path}: {error.strerror}.") from error


def fingerprint(name: str) -> str:
    """Hash an entry of ``Contents`` as it now is."""
    if not name.startswith(VARIABLE):
        return content_hash(Path(name))
    return hashlib.sha256(os.fsencode(f"{name}={os.environ.get(name[1:])!r}")).hexdigest()


def locate(written: str, folders: Sequence[Path], or_folder: bool = False) -> Path:
    places = list(dict.fromkeys(folder / Path(written).expanduser() for folder in folders))
    for place in places:
        if place.is_file() or (or_folder and place.is_dir()):
            return place
    raise GenboundsError(f"there is no file {' or '.join(map(str, places))}. Correct the path.")


def _parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError) as error:
        raise GenboundsError(f"{path} is not valid Python: {error}. Correct it.") from error


def code_contents(path: Path, name: str) -> Contents:
    """Hash a file and its imports, and check without running it that it can define ``name``."""
    defined = set()
    for node in ast.walk(_parse(path)):
        defined |= {getattr(node, field, None) for field in ("name", "asname", "id")}
    if not defined & {name, "*"}:
        raise GenboundsError(f"{path} does not define {name}. Correct the name after the colon.")
    contents: Contents = {}
    waiting = [path]
    while waiting:
        file = waiting.pop()
        if str(file) not in contents:
            contents[str(file)] = content_hash(file)
            for dotted in imported_names(_parse(file)):
                waiting += [*source_files(path.parent, dotted), *source_files(file.parent, dotted)]
    return contents


def _texts(node: ast.AST) -> Iterator[str]:
    """Yield the code's strings, but for paths that it writes to or uses only as a script."""
    if isinstance(node, ast.If) and "__name__" in ast.unparse(node.test):
        return
    if isinstance(node, ast.Call) and WRITING.search(ast.unparse(node)):
        return
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    for child in ast.iter_child_nodes(node):
        yield from _texts(child)


def paths_named(
    files: Sequence[str], arguments: Mapping[str, Any], is_tried: bool
) -> Iterator[tuple[str, bool]]:
    """Yield each path that the code or its arguments spell out, and whether it may be read
    unnoticed: by a compiled library or, in code that no trial calls, only once it exists."""
    for file in (Path(file) for file in files if file.endswith(".py")):
        source = ast.unparse(tree := _parse(file))
        unseen = NATIVELY_READ + (TORCHSCRIPT if "jit.load" in source else ())
        is_optional = not is_tried and bool(TRYING.search(source))
        for text in (*_texts(tree), *arguments.values()):
            if isinstance(text, str) and FILE_NAME.fullmatch(text):
                for place in (text, file.parent / text):
                    yield os.path.abspath(place), is_optional or text.endswith(unseen)  # noqa: PTH100


def variables_named(files: Sequence[str]) -> Iterator[str]:
    for file in (Path(file) for file in files if file.endswith(".py")):
        yield from (VARIABLE + name for name in ENVIRONMENT.findall(ast.unparse(_parse(file))))
