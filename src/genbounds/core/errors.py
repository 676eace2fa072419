"""Errors whose message is all that a user needs; they are shown without a traceback."""

import difflib
from collections.abc import Iterable


class GenboundsError(Exception):
    """Bad input or a bad environment. The message names the cause and the remedy."""


class NotCovered(GenboundsError):
    """A bound or a theorem does not apply. The message says why."""


def suggestion(word: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown word."""
    known = list(known)
    close = difflib.get_close_matches(str(word).lower(), known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Use one of: {', '.join(known)}."
