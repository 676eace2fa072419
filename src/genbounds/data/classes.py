"""The classes that a file's labels stand for."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.data.names import MAX_LISTED, folded

MAX_CLASSES = 1000
MAX_MEASURED, DENSE = 20, 0.9
WHOLE = re.compile(r"\+?(-?\d+)(?:\.0*)?")
FOR_TARGETS = "For a real target, give the study a risk, as in {name: absolute, range: [0, 100]}."


def _as_number(label: str) -> float | None:
    try:
        number = float(label)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def target_fault(label: object, ends: tuple[float, float]) -> str:
    """Say why a label is no real target within the declared range, if that is so."""
    if (value := _as_number(str(label))) is None:
        return f"the label {str(label)!r} is no number, as the risk needs."
    if ends[0] <= value <= ends[1]:
        return ""
    return (
        f"the label {value:g} lies outside the declared range [{ends[0]:g}, {ends[1]:g}]. Correct "
        "it, or declare a range that holds for every label that can occur."
    )


class Classes(NamedTuple):
    names: list[str]
    y: Array
    doubt: str = ""
    """The user must settle this with `classes`, before any training."""
    other_order: str = ""
    """The same, but it matters only to a network that was trained elsewhere."""


FileOf = Callable[[int], object]
"""It names the file that holds a row."""


def _spelt(label: object) -> str:
    """A whole number is the same label as a float, since libraries turn one into the other."""
    text = unicodedata.normalize("NFC", str(label).strip())
    return whole[1] if (whole := WHOLE.fullmatch(text)) else text


def _loosely(text: str) -> str:
    return folded(text) if (number := _as_number(text)) is None else repr(number + 0)


def _listing(names: Sequence[str]) -> str:
    more = ", …" if len(names) > MAX_LISTED else ""
    return f"`classes: {json.dumps(names[:MAX_LISTED], ensure_ascii=False)[:-1]}{more}]`"


def classes_of(labels: Array, file_of: FileOf, listed: Sequence[str] | str | None) -> Classes:
    """``listed`` has the classes in their order, or is `sorted` to keep all spellings apart."""
    written, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    if len(written) > MAX_CLASSES:
        raise GenboundsError(
            f"{file_of(0)} has {len(written):,} different labels, and the limit is "
            f"{MAX_CLASSES:,}. Check that `label` names the classes. {FOR_TARGETS}"
        )
    texts = [*map(_spelt, written)]
    files = dict(zip(texts, map(file_of, firsts), strict=True))
    if listed is None:
        found = _usual(texts, files)
    else:
        found = _as_listed(texts, files, _sorted(texts) if isinstance(listed, str) else listed)
    if len(found.names) < 2:
        raise GenboundsError(
            f"{file_of(0)} has only one class. Check that `label` names the column of classes."
        )
    return found._replace(y=found.y[codes].astype(np.int64))


def _sorted(texts: Sequence[str]) -> list[str]:
    are_numbers = None not in map(_as_number, texts)
    return sorted({*texts}, key=lambda text: (Decimal(text) if are_numbers else 0, text))


def _as_listed(texts: Sequence[str], files: Mapping[str, object], names: Sequence[str]) -> Classes:
    exact, loose = {_spelt(name): k for k, name in enumerate(names)}, [*map(_loosely, names)]
    for text in texts:
        if text not in exact and loose.count(_loosely(text)) != 1:
            raise GenboundsError(
                f"{files[text]} has the label {text!r}. Add it to `classes`, or correct it."
            )
    numbers = [exact[k] if k in exact else loose.index(_loosely(k)) for k in texts]
    return Classes([*names], np.array(numbers))


def _usual(texts: Sequence[str], files: Mapping[str, object]) -> Classes:
    """Order the classes by value if all labels are numbers, or else alphabetically."""
    numbers, path, doubt = [*map(_as_number, texts)], files[texts[0]], ""
    if None in numbers:
        found, merged = np.unique([*map(_loosely, texts)], return_inverse=True)
        names, spelt = found.tolist(), dict(zip(map(_loosely, texts), texts, strict=True))
        for twin in sorted({*names} & {f"{name}." for name in names})[:1]:
            longer, shorter = spelt[twin], spelt[twin[:-1]]
            raise GenboundsError(
                f"{files[longer]} has the label {longer!r}, and {files[shorter]} has {shorter!r}. "
                "They differ only by a full stop. Spell them alike, or list both under `classes`."
            )
    else:
        values, merged = np.unique(np.array(numbers), return_inverse=True)
        names, doubt = [f"{value:.15g}" for value in values], _measurements(values, path)
    number_of = dict(zip(texts, merged.tolist(), strict=True))
    own = sorted(number_of, key=number_of.__getitem__)
    for first, second in ((a, b) for a, b in pairwise(own) if number_of[a] == number_of[b]):
        one_each = [*{number_of[text]: text for text in own}.values()]
        doubt = (
            f"{files[first]} has the label {first!r}, and {files[second]} has {second!r}. If they "
            f"are different classes, set `classes: sorted` under data. If they are one, list each "
            f"class once, as in {_listing(one_each)}."
        )
    if None not in numbers or own == sorted(own):
        return Classes(names, merged, doubt)
    other_order = (
        "the order of the classes depends on letter case, and only you know that of the networks' "
        "outputs. For Python's order, which scikit-learn and pandas use, set "
        f"{_listing(sorted(own))} under data. Otherwise list them in yours."
    )
    return Classes(names, merged, doubt, other_order)


def _measurements(values: Array, path: object) -> str:
    """Many numbers are classes only if they count from 0 or 1, with few gaps."""
    if len(values) <= MAX_MEASURED:
        return ""
    many = f"{path} has {len(values):,} different labels"
    if len(fractions := values[values != values.round()]):
        raise GenboundsError(
            f"{many}, with fractions such as {fractions[0]:g}, so they are no classes. "
            + FOR_TARGETS
        )
    if values[0] in (0, 1) and len(values) > DENSE * values[-1]:
        return ""
    return (
        f"{many} from {values[0]:g} to {values[-1]:g}, which look like measurements. {FOR_TARGETS} "
        "If they are classes, set `classes: sorted` under data."
    )
