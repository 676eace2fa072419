"""An arithmetic code for a point of the subspace, in exact integers. docs/reference/outputs.md has
the format. The bytes name an interval inside the message's own, so the code is prefix-free."""

from collections import defaultdict
from collections.abc import Iterable

from genbounds.methods.code_length.subspace import STEP_BITS, Quantised

MAX_DIMENSION = 2**17
PRECISION = 32
CONTEXTS = 4  # The magnitudes from this one on share their counts.


class _Encoder:
    """The message so far is the interval [low, low + width) / 2^bits."""

    def __init__(self) -> None:
        self._low, self._width, self._bits = 0, 2**PRECISION, PRECISION

    def put(self, bit: bool, counts: list[int] | None = None) -> None:
        """Encode a bit with Krichevsky and Trofimov's odds from ``counts``, or else even ones."""
        zeros, ones = counts or (0, 0)
        split = self._width * (2 * zeros + 1) // (2 * (zeros + ones) + 2)
        self._low += split * bit
        self._width = self._width - split if bit else split
        shift = max(0, PRECISION + 1 - self._width.bit_length())
        self._low, self._width = self._low << shift, self._width << shift
        self._bits += shift
        if counts:
            counts[bit] += 1

    def put_number(self, number: int, bits: int) -> None:
        assert 0 <= number < 2**bits
        for place in reversed(range(bits)):
            self.put(bool(number >> place & 1))

    def shortest_bytes(self) -> bytes:
        length = (self._bits - PRECISION) // 8
        while True:
            cell = 2 ** (self._bits - 8 * length)
            if ((number := -(-self._low // cell)) + 1) * cell <= self._low + self._width:
                return bytes(number.to_bytes(length))
            length += 1


def encoded(dimension: int, point: Iterable[Quantised]) -> bytes:
    encoder = _Encoder()
    encoder.put_number(dimension - 1, (MAX_DIMENSION - 1).bit_length())
    for index, multiples in point:
        encoder.put_number(index, STEP_BITS)
        counts: dict[int, list[int]] = defaultdict(lambda: [0, 0])
        for multiple in multiples.tolist():
            for level in range(abs(multiple) + 1):
                encoder.put(abs(multiple) > level, counts[min(level, CONTEXTS)])
            if multiple:
                encoder.put(multiple < 0)
    return encoder.shortest_bytes()
