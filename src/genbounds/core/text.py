"""The text of a file that a person saved."""

from bs4 import UnicodeDammit


def decoded(content: bytes) -> str:
    """Decode by the byte-order mark, or else as UTF-8, or else as Windows-1252."""
    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def printable(line: str) -> str:
    """Spell out control characters, so that a terminal obeys none."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)
