"""An upper bound on a mean error, from batches that each had their own draw of the weights."""

import math
from collections.abc import Sequence

from genbounds.certificates.binary_kl import UP

STAKES = tuple(2.0**-power for power in range(8))


def betting_bound(histogram: Sequence[int], nats: float) -> float:
    """With probability 1 − e^−nats, the mean of the E[Xⱼ] is at most this. Of T independent Xⱼ,
    ``histogram[k]`` equal k/b, where b is its last index.

        min over stakes c of (1 − exp(mean ln(1 − cXⱼ) − (nats + ln 8)/T)) / c

    By independence and the inequality of the means, E ∏(1 − cXⱼ) ≤ (1 − cL)^T for that mean L,
    also where the E[Xⱼ] differ. Markov's inequality and a union over the eight stakes do the rest.
    It is the constant-stake case of Waudby-Smith and Ramdas (2024), arXiv:2010.09686.

    >>> round(betting_bound([1000, 0], math.log(100)), 10)
    0.0066623194
    """
    draws, batch = sum(histogram), len(histogram) - 1
    price, bounds = nats + math.log(len(STAKES)), [1.0]
    for stake in STAKES:
        if stake < 1 or not histogram[batch]:  # Otherwise the whole bet is lost.
            logs = (n * math.log1p(-stake * k / batch) for k, n in enumerate(histogram) if n)
            bounds.append(-UP * math.expm1((math.fsum(logs) - price) / draws) / stake)
    return min(bounds)
