"""Find the size of perturbation that costs 0.1 of training accuracy."""

import math
from collections.abc import Callable
from typing import NamedTuple

from genbounds.core.errors import NotCovered

TARGET, TOLERANCE = 0.1, 0.01
MAX_TRIES, MAX_FACTOR, NARROW = 30, 4.0, 1.01
SMALLEST_DROP = TARGET / MAX_FACTOR**2


class Try(NamedTuple):
    level: float
    drop: float
    at_jump: bool = False
    """The drop leaps over the target at this level, as it may with few examples."""


def search(drop_at: Callable[[float], float], start: float, tolerance: float = TOLERANCE) -> Try:
    """Return the try nearest to the target. ``drop_at`` must be deterministic.

    The drop grows roughly as a power of the level, so each step is a secant in their logarithms.
    """
    tries: list[Try] = []
    below = above = None
    level = start
    while len(tries) < MAX_TRIES:
        tries.append(last := Try(level, drop_at(level)))
        if abs(last.drop - TARGET) <= tolerance:
            break
        below, above = (last, above) if last.drop < TARGET else (below, last)
        if below is None or above is None:
            level *= math.sqrt(TARGET / max(last.drop, SMALLEST_DROP))
            if len(tries) > 3:  # The drop has levelled off, so take larger steps.
                level *= 2 if above is None else 0.5
        elif above.level < NARROW * below.level:
            return above._replace(at_jump=True)
        else:
            low = max(below.drop, SMALLEST_DROP)
            share = min(max(math.log(TARGET / low) / math.log(above.drop / low), 0.15), 0.85)
            level = below.level * (above.level / below.level) ** share
    return min(tries, key=lambda tried: abs(tried.drop - TARGET))


def found(best: Try, symbol: str) -> float:
    """Return the level, or raise NotCovered if the search failed."""
    if abs(best.drop - TARGET) > TOLERANCE and not best.at_jump:
        raise NotCovered(
            f"the search for {symbol} failed: at no level does the training accuracy fall by "
            f"{TARGET}, and the nearest is {best.drop:.3f}"
        )
    return best.level
