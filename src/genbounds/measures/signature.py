"""How a user's measure is called: by the names of its parameters, or with three arguments."""

import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any

from genbounds.core.errors import GenboundsError, suggestion
from genbounds.core.usercode import accepted

POSITIONAL = ("weights", "initial", "margins")
MODELS, DATA = ("model", "initial_model"), ("x", "y", "loss")
NAMES = (*MODELS, *DATA, *POSITIONAL, "gamma")


def _takes_three(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(*POSITIONAL, **accepted(function, gamma=None))
    except TypeError:
        return False
    return True


def named_arguments(function: Any, name: str) -> list[str] | None:
    """None for three arguments in the order of ``POSITIONAL``, whatever their names."""
    if not callable(function):
        raise GenboundsError(f"{name} is a {type(function).__name__}. Name a function.")
    parameters = inspect.signature(function).parameters
    plain = {k: p for k, p in parameters.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    required = [k for k, parameter in plain.items() if parameter.default is Parameter.empty]
    named = [k for k, p in plain.items() if k in NAMES and p.kind is not p.POSITIONAL_ONLY]
    unknown, first = [k for k in required if k not in named], tuple(plain)[:3]
    asks_for_model = not set(MODELS).isdisjoint(required) and not set(DATA).isdisjoint(required)
    # Three arrays would overwrite such a default, or arrive under another's name.
    has_setting = any(isinstance(plain[k].default, int | float | str) for k in first)
    is_misplaced = any(k in NAMES and k != at for k, at in zip(first, POSITIONAL, strict=False))
    is_by_name = asks_for_model or (
        not unknown
        and first[1:] != POSITIONAL[1:]
        and (has_setting or is_misplaced or not {*MODELS, *DATA}.isdisjoint(required))
    )
    if not is_by_name and _takes_three(function):
        return None
    if unknown or not named:
        what = f"asks for {unknown[0]!r}" if unknown else "asks for nothing"
        hint = suggestion(unknown[0], NAMES) if unknown and unknown[0] not in NAMES else ""
        raise GenboundsError(
            f"{name} {what}, and a measure gets by name any of: {', '.join(NAMES)}. Give other "
            f"parameters a default. {hint}".strip()
        )
    return named
