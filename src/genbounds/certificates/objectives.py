"""A fit minimises some function of an empirical loss and the KL.

Only the ratio of its two partial derivatives matters for the direction of a step, so each
objective is given as the weight of the KL beside the loss. None depends on δ, so that a new δ
needs no new posterior.
"""

import math
from typing import Literal

from genbounds.certificates.binary_kl import kl_inverse

Objective = Literal["kl", "sqrt", "linear"]

NOMINAL_NATS = 25.0  # This stands for the union and confidence terms.
EDGE = 1e-5


def kl_weight(
    objective: Objective, loss: float, kl: float, n: int, tau: float | None, counts: bool = True
) -> float:
    """Unless the loss ``counts`` errors, the objective ``kl`` is the stake bound."""
    budget = (kl + NOMINAL_NATS) / n
    if objective == "linear":  # loss + KL/τ
        return 1 / (tau or n)
    if objective == "sqrt":  # loss + √(B/2), equation 4 of arXiv:1703.11008
        return 1 / (2 * n * math.sqrt(2 * budget))
    if not counts:  # loss + B/c + c·variance/2 at the best stake c, for a variance near loss²
        return max(1, loss / math.sqrt(2 * budget)) / n
    # p = kl⁻¹(loss, B), differentiated implicitly: (∂p/∂B) / (∂p/∂q) = 1 / (logit p − logit q).
    q = min(max(loss, EDGE), 1 - 2 * EDGE)
    p = min(kl_inverse(q, budget), 1 - EDGE)
    return 1 / (n * math.log(p * (1 - q) / (q * (1 - p))))
