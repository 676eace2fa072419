"""One column of a table as features: its numbers, 0 and 1 for truth values, or one-hot words."""

import re
from array import array
from collections.abc import Iterator, Sequence

import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.data.names import folded
from genbounds.data.numbers import is_number, number

LARGEST = float(np.finfo(np.float32).max)
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?"}
UNKNOWN = "?"
UNITS = " %$€£"  # a number with one of these is no word
ID_NAME = re.compile(
    r"(.*[ _.-])?(id|uid|uuid|guid)|id[ _.-].*|index|idx|unnamed: \d+|row[ _]?(num(ber)?|names?)"
    r"|(row|record|user|customer|patient|passenger|sample|subject)id"
)
CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
MIN_FOR_NAMES = 20  # with fewer rows, distinct words may yet be categories


def is_missing(text: str) -> bool:
    return text.strip().casefold() in MISSING


def _word(text: str) -> str:
    """The same for 1 and 1.0, and for Red and red."""
    return folded(text) if (value := number(text, ".")) is None else f"{value:.15g}"


def missing_value(place: str, name: str) -> GenboundsError:
    return GenboundsError(
        f"{place}, column {name!r}: the value is missing. Fill it in, or set `missing: drop` under "
        "data to leave out such rows."
    )


class Column:
    """It holds numbers or words, as its first cell does, unless its words are ``declared``. An
    empty declaration takes the words that there are."""

    def __init__(self, name: str, declared: Sequence[str] | None) -> None:
        self.name, self._declared = name, declared
        self._numbers, self._codes = array("f"), array("i")
        self._words: dict[str, int] = {}
        self._first_gap = self._first_word = ""

    def lacks(self, text: str) -> bool:
        """A declared word, such as NA for North America, is no gap."""
        return is_missing(text) and _word(text) not in map(_word, self._declared or ())

    def add(self, text: str, mark: str, path: object, line: int) -> None:
        if self._declared is None and not self._words:
            value = number(text, mark)
            if value is not None and abs(value) <= LARGEST:
                self._numbers.append(value)
                return
        place = f"{path}, row {line}"
        if self.lacks(text):
            text, self._first_gap = UNKNOWN, self._first_gap or place
        else:
            here = f"{place}, column {self.name!r}: {text!r}"
            self._first_word = self._first_word or ("" if is_number(text) else here)
            if self._declared is None and (self._numbers or is_number(text.strip(UNITS))):
                raise self._not_a_number(self._first_word or here, mark, text)
        if self._numbers:
            raise missing_value(place, self.name)
        if (code := self._words.get(text)) is None:
            code = self._words[text] = len(self._words)
        self._codes.append(code)

    def _not_a_number(self, cell: str, mark: str, text: str) -> GenboundsError:
        if self._first_gap and not self._first_word and number(text, mark) is not None:
            return missing_value(self._first_gap, self.name)
        return GenboundsError(
            f"{cell} is not a float32 number with the decimal mark {mark!r}. Correct it, or list "
            "the column under `ignore`, or under `categories` if its cells name kinds."
        )

    def _categories(self) -> tuple[list[str], Array]:
        """In an order that no row's place decides, and each row's index; −1 for none of them."""
        found = [_word(word) for word in self._words]
        known = [*dict.fromkeys(map(_word, self._declared or ()))] or sorted(set(found))
        places = {word: place for place, word in enumerate(known)}
        return known, np.array([places.get(word, -1) for word in found])[np.asarray(self._codes)]

    def width(self) -> int:
        if not self._words:
            return 1
        known, indices = self._categories()
        if known == [UNKNOWN]:
            raise missing_value(self._first_gap, self.name)
        if self._declared is None and len(known) > max(MIN_FOR_NAMES, len(indices) / 2):
            raise GenboundsError(
                f"{self._first_word} is one of {len(known):,} different words in {len(indices):,} "
                "rows, so the column holds names. List it under `ignore`, or else `categories`."
            )
        return 1 if set(known) <= {"false", "true"} else len(known)

    def features(self) -> Array:
        if not self._words:
            return np.frombuffer(self._numbers, np.float32)[:, None]
        known, indices = self._categories()
        if set(known) <= {"false", "true"}:
            return np.asarray((np.array(known)[indices] == "true") & (indices >= 0))[:, None]
        return np.asarray(indices[:, None] == np.arange(len(known)))

    def cautions(self) -> Iterator[str]:
        if not self._words:
            return
        known, indices = self._categories()
        if others := int((indices < 0).sum()):
            yield f"In {others:,} rows, the column {self.name!r} has none of its categories."
        counts = np.bincount(indices[indices >= 0])
        if not self._declared and (once := np.flatnonzero(counts == 1)).size:
            yield (
                f"The column {self.name!r} has {known[once[0]]!r} in one row only. Look for a "
                "misspelling or, if the file may lack words, list them under `categories`."
            )

    def has_unlisted_words(self) -> bool:
        return not self._declared and bool({*map(_word, self._words)} - {"false", "true"})

    def tells_rows_apart(self) -> bool:
        """Whether it holds whole numbers, and none twice."""
        values = np.frombuffer(self._numbers, np.float32)
        return MIN_FOR_NAMES <= len(values) == len(np.unique(values[values == values.round()]))

    def looks_like_id(self) -> bool:
        """By its name, or as its numbers rise, or are consecutive in some order."""
        if ID_NAME.fullmatch(folded(CAMEL_HUMP.sub(" ", self.name))):
            return True
        values = np.frombuffer(self._numbers, np.float32)
        steps = np.diff(values)
        if len(values) < MIN_FOR_NAMES or (values != values.round()).any():
            return len(values) > 3 and bool((steps == 1).all())
        in_any_order = (np.diff(np.sort(values)) == 1).all()
        return bool(in_any_order or (steps > 0).all() or (steps != 1).sum() <= 1)
