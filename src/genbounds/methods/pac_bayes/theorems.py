"""PAC-Bayes theorems for a loss in [0, 1].

Each takes an upper bound on the empirical error, n, and ``nats`` = KL + union terms + ln(1/δ).
"""

import math
from collections.abc import Callable

from genbounds.certificates.binary_kl import UP, kl_inverse

MIN_EXAMPLES = 8  # Maurer's condition
CATONI_GRID = tuple(2 ** (k / 4) for k in range(-40, 24))


def maurer(error: float, n: int, nats: float) -> float:
    """kl(L_S‖L_D) ≤ (KL + ln(2√n/δ))/n. Maurer (2004), Theorem 5, arXiv:cs/0411099."""
    return kl_inverse(error, UP * (nats + math.log(2 * math.sqrt(n))) / n)


def dziugaite_roy(error: float, n: int, nats: float) -> float:
    """kl(L_S‖L_D) ≤ (KL + ln(n/δ))/(n − 1).

    Langford and Seeger's form, as in Dziugaite and Roy (2017), Theorem 2.3, arXiv:1703.11008.
    """
    return kl_inverse(error, UP * (nats + math.log(n)) / (n - 1))


def mcallester(error: float, n: int, nats: float) -> float:
    """L_S + √((KL + ln(2√n/δ))/(2n)): McAllester's square root, with Maurer's constant.

    It follows from Theorem 5 of arXiv:cs/0411099 by Pinsker's inequality.
    """
    return min(1.0, UP * (error + math.sqrt((nats + math.log(2 * math.sqrt(n))) / (2 * n))))


def catoni(error: float, n: int, nats: float) -> float:
    """(1 − exp(−C·L_S − (KL + ln(1/δ))/n)) / (1 − exp(−C)), at the best C.

    Catoni (2007), Theorem 1.2.6, arXiv:0712.0248. The caller pays for the choice of C: see
    ``own_union_nats``.
    """
    return min(1.0, *(UP * math.expm1(-c * error - nats / n) / math.expm1(-c) for c in CATONI_GRID))


THEOREMS: dict[str, Callable[[float, int, float], float]] = {
    "maurer": maurer,
    "dziugaite_roy": dziugaite_roy,
    "mcallester": mcallester,
    "catoni": catoni,
}


def own_union_nats(theorem: str) -> float:
    return math.log(len(CATONI_GRID)) if theorem == "catoni" else 0.0
