"""The one reader of configs, in which numbers and names mean what a person typed."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from genbounds.core.errors import GenboundsError
from genbounds.core.text import decoded

TAG = "tag:yaml.org,2002:"
WHOLE = re.compile(r"[-+]?(\d[\d_]*|0x[\da-fA-F_]+|0b[01_]+)")
REAL = re.compile(r"[-+]?((\d[\d_]*\.?[\d_]*|\.\d+)([eE][-+]?\d+)?|\.(inf|Inf|INF|nan|NaN|NAN))")
NAMES = {
    *("description", "results_dir", "data_dir", "checkpoints", "path", "test_path", "weights"),
    *("label", "test_label", "features", "test_features", "ignore", "categories", "revision"),
    *("classes", "text", "sheet", "groups", "keep", "tokenizer", "state"),
}
"""The keys whose values are text, however they look."""
MAX_DEPTH, MAX_VALUES = 40, 2_000_000


def _fault(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


class _Loader(yaml.SafeLoader):
    """Read numbers as YAML 1.2 does, since 1.1 takes 064 for 52, 1:5 for 65 and 1e-2 for text.

    ruamel.yaml would do so too, but it refuses ``{hidden:[8]}``, and gives a user's code the
    text "no" in place of False.
    """

    def resolve(self, kind: type, value: Any, implicit: Any) -> str:
        tag = str(super().resolve(kind, value, implicit))  # type: ignore[no-untyped-call]
        if kind is not yaml.ScalarNode or not implicit[0]:
            return tag
        if WHOLE.fullmatch(value) or REAL.fullmatch(value):
            return TAG + ("int" if WHOLE.fullmatch(value) else "float")
        return tag if tag.removeprefix(TAG) in ("bool", "null", "merge") else f"{TAG}str"


def _whole(loader: _Loader, node: yaml.ScalarNode) -> int:
    digits = node.value.replace("_", "")
    return int(digits, 0 if digits.lstrip("+-")[1:2] in ("x", "b") else 10)


_Loader.add_constructor(f"{TAG}int", _whole)


def _check_depth(text: str) -> None:
    """Check the depth on the stream of events, before anything recurses."""
    depth = 0
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _fault(f"brackets are nested over {MAX_DEPTH} deep", event.start_mark)


def _entries(node: yaml.MappingNode, as_typed: bool) -> Iterator[tuple[str, yaml.Node]]:
    seen = set()
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _fault("a key must be a name", key.start_mark)
        if key.value in seen:  # YAML would keep the last, and silently drop a study or a setting
            raise _fault(f"the key {key.value!r} is given twice", key.start_mark)
        seen.add(key.value)
        if as_typed and key.tag != f"{TAG}merge":
            key.tag = f"{TAG}str"
        yield key.value, value


def _check_thousands(node: yaml.SequenceNode) -> None:
    for left, right in zip(node.value, node.value[1:], strict=False):
        touches = right.start_mark.index == left.end_mark.index + 1
        if touches and left.tag == right.tag == f"{TAG}int" and re.fullmatch(r"0\d\d", right.value):
            written = f"{left.value},{right.value}"
            problem = (
                f"{written} is two numbers in a list; for one, write {written.replace(',', '')}"
            )
            raise _fault(problem, left.start_mark)


def _as_meant(node: yaml.Node, keys: tuple[str, ...], sizes: dict[int, int]) -> int:
    """Mark the names under a node as text, and count its values with all aliases written out."""
    # The first two keys are ``studies`` and a study's own name; a case has one as well.
    named = keys[2:] if keys[:1] == ("studies",) else keys
    named = named[2:] if named[:1] == ("cases",) else named
    settings = [part for key in named for part in key.split(".")]
    inside_args = "args" in settings[:-1]  # these go to the user's code as YAML gives them
    if isinstance(node, yaml.ScalarNode):
        node.value = node.value.encode("utf-16", "surrogatepass").decode("utf-16")  # JSON's pairs
        is_name = NAMES.intersection(settings) and not inside_args and "divisor" not in settings
        if is_name and node.tag != f"{TAG}null":
            node.tag = f"{TAG}str"
        return 1
    if id(node) not in sizes:
        sizes[id(node)] = MAX_VALUES  # which is what it has if it holds itself
        if isinstance(node, yaml.MappingNode):
            entries = _entries(node, as_typed=not inside_args)
            children = [(value, (*keys, key)) for key, value in entries]
        else:
            assert isinstance(node, yaml.SequenceNode)
            _check_thousands(node)
            children = [(value, keys) for value in node.value]
        sizes[id(node)] = 1 + sum(_as_meant(*child, sizes) for child in children)
    if sizes[id(node)] > MAX_VALUES:
        raise _fault(f"it stands for over {MAX_VALUES:,} values", node.start_mark)
    return sizes[id(node)]


def _parsed(text: str) -> Any:
    _check_depth(text)
    loader = _Loader(text)
    if (node := loader.get_single_node()) is None:
        return None
    _as_meant(node, (), {})
    return loader.construct_document(node)


def read_config(path: Path) -> dict[str, Any]:
    """Read a file of YAML or JSON."""
    try:
        text = decoded(path.read_bytes())
        content = _parsed(text.replace("\t", " ") if path.suffix.lower() == ".json" else text)
    except OSError as error:
        raise GenboundsError(
            f"Cannot read the config {path}: {error.strerror}. `genbounds init` writes one."
        ) from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        has_tab = "\\t" in str(error.problem)
        advice = "Indent with spaces, not tabs" if has_tab else "Correct the YAML"
        raise GenboundsError(
            f"Bad config, {path}, line {line}: {error.problem}. {advice}."
        ) from error
    except (yaml.YAMLError, ValueError, KeyError, AttributeError, RecursionError) as error:
        reason = str(error).partition("\n")[0]
        raise GenboundsError(f"Bad config, {path}: it is no YAML text ({reason}).") from error
    if not isinstance(content, dict):
        raise GenboundsError(f"Bad config, {path}: it has no keys. `genbounds init` writes some.")
    return content


def read_value(key: str, text: str) -> Any:
    """Read a value as it would be read after that key in a config."""
    try:
        return next(iter(_parsed(f"{json.dumps(key)}: {text}").values()))
    except (yaml.YAMLError, ValueError) as error:
        raise GenboundsError(
            f"--set {key}: {text!r} is no value. Write it as in a config."
        ) from error
