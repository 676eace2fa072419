"""Compile an inner loop with numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    # Sums may be reordered, but NaN and infinity keep their meaning, so divergence shows.
    options: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no folder can hold the cache, as in a read-only install with no home
        return cast(Function, numba.njit(**options)(function))
