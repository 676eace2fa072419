"""The text of a file that a person saved."""

from bs4 import UnicodeDammit


def decoded(content: bytes) -> str:
    """By its byte-order mark, or else as UTF-8, or else as Windows-1252."""
    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
