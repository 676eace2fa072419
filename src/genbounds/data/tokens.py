"""Texts as rows of token ids. No tokenizer is fitted, so none has seen the examples."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from genbounds.core.arrays import NO_TOKEN, Array
from genbounds.core.errors import GenboundsError
from genbounds.core.lazy import MAX_NUMBERS

BYTES = "bytes"
START = b"\xff"  # No UTF-8 text has this byte, so it can stand before the first.
OVERLAP = 16  # A later row of a document starts with this part of its length from the row before.


class Blocks(NamedTuple):
    x: Array
    y: Array
    """Each position has the token that follows it, where that is scored."""
    documents: Array


class Tokenizer:
    def __init__(self, path: str | None) -> None:
        """``path`` is that of a ``tokenizer.json``. Without one, the tokens are bytes."""
        self._own: Any = None
        if path:
            from tokenizers import Tokenizer as Stored

            try:
                self._own = Stored.from_file(path)
            except Exception as error:  # The library raises no narrower one.
                raise GenboundsError(f"{path} is no tokenizer ({error}).") from error
            self._own.no_padding()
        self.vocabulary: int = self._own.get_vocab_size() if path else 256

    def _ids(self, texts: Sequence[str], most: int | None) -> list[Array]:
        if self._own is None:
            encoded = (START + text.encode(errors="replace") for text in texts)
            return [np.frombuffer(text[:most], np.uint8) for text in encoded]
        self._own.enable_truncation(most) if most else self._own.no_truncation()
        return [np.array(encoding.ids, np.int32) for encoding in self._own.encode_batch(texts)]

    def _padded(self, rows: Sequence[Array], context: int) -> Array:
        if len(rows) * context > MAX_NUMBERS:
            raise GenboundsError(
                f"{len(rows):,} rows of {context:,} tokens are over the limit of {MAX_NUMBERS:,} "
                "numbers. Use fewer texts, or lower `context`."
            )
        x = np.full(
            (len(rows), context), NO_TOKEN, np.int16 if self.vocabulary < 2**15 else np.int32
        )
        for padded, row in zip(x, rows, strict=True):
            padded[: len(row)] = row
        return x

    def starts(self, texts: Sequence[str], context: int) -> Array:
        """Give each text's first tokens, as a classifier takes them."""
        return self._padded(self._ids(texts, context), context)

    def blocks(self, texts: Sequence[str], context: int) -> Blocks:
        """Cut each document into rows, in which every token but its first is scored just once."""
        overlap, ids = max(1, context // OVERLAP), self._ids(texts, None)
        places = [
            (number, start)
            for number, own in enumerate(ids)
            for start in range(0, max(len(own) - overlap, len(own) > 1), context - overlap)
        ]
        if not places:
            raise GenboundsError("No text has two tokens, so there is nothing to predict.")
        x = self._padded(
            [ids[number][start : start + context] for number, start in places], context
        )
        y, (documents, starts) = x[:, 1:].copy(), np.array(places).T
        y[starts > 0, : overlap - 1] = NO_TOKEN
        return Blocks(x, y, documents)
