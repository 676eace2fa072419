"""Numbers as a reader sees them."""

import math
from decimal import ROUND_CEILING, ROUND_HALF_EVEN, Context, Decimal
from typing import Any

UPPER_BOUNDS = ("certificate", "guarantee", "mc_error_bound", "surrogate_certificate")
EXACT = ("confidence", "delta", "delta_mc")


def rounded(value: float, digits: int = 4, up: bool = False) -> str:
    """To significant digits, or to a whole number where that is not much longer.

    >>> rounded(0.14901, 3), rounded(0.14901, 3, up=True), rounded(123456.7)
    ('0.149', '0.15', '123457')
    """
    digits = max(digits, len(str(int(abs(value))))) if abs(value) < 1e7 else digits
    mode = ROUND_CEILING if up else ROUND_HALF_EVEN
    return f"{float(Context(digits, mode).plus(Decimal(repr(float(value))))):.{digits}g}"


def shown(column: str, value: Any) -> str:
    """A table cell. An upper bound is rounded up, so that what is printed still holds."""
    if isinstance(value, float) and column in EXACT:
        return f"{value:.15g}" if math.isfinite(value) else ""
    if isinstance(value, float):
        return rounded(value, up=column in UPPER_BOUNDS) if math.isfinite(value) else ""
    return "" if value is None else str(value)
