"""Numbers as tables spell them: with a decimal point or a decimal comma, perhaps in groups."""

import re

_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(?:[, ']\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(?:[. ']\d{3})+(?:,\d*)?"),
}
_PLAIN = {
    mark: re.compile(rf"[+-]?(?:\d+[{mark}]?\d*|[{mark}]\d+)(?:[eE][+-]?\d+)?") for mark in ".,"
}
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\u2019": "'"})


def number(text: str, mark: str) -> float | None:
    """Give the value of ``text`` if ``mark`` is the decimal mark, or None if it then has none.

    >>> number("1.234,5", ","), number("1,234", "."), number("0,5", ".")
    (1234.5, 1234.0, None)
    """
    if not _PLAIN[mark].fullmatch(text):
        text = text.translate(_TYPOGRAPHY).strip()
        if _GROUPED[mark].fullmatch(text):
            text = re.sub(rf"[^\d{mark}+-]", "", text)
        elif not _PLAIN[mark].fullmatch(text):
            return None
    return float(text.replace(mark, "."))


def is_number(text: str) -> bool:
    """Say whether the text is a number with either decimal mark."""
    return any(number(text, mark) is not None for mark in ".,")
