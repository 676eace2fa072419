"""The exact upper confidence bound on the chance of an error, from a count of errors."""

import math

import numpy as np

ROUNDING = 1e-13  # This is the error of ln P, relative to the largest term that enters it.


def clopper_pearson(errors: int, n: int, nats: float) -> float:
    """Return the largest p with P(Binomial(n, p) ≤ errors) ≥ e^−nats, rounded up.

    Clopper and Pearson (1934); as a bound on an error, Langford (2005), *Tutorial on practical
    prediction theory for classification*, Theorem 3.3.

    >>> round(clopper_pearson(5, 100, math.log(20)), 9)
    0.102253378
    """
    counts = np.arange(errors + 1)
    choose = np.array(
        [math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1) for k in counts]
    )
    slack = ROUNDING * (math.lgamma(n + 1) + nats + 1)
    low, high = 0.0, 1.0
    while errors < n and low < (p := (low + high) / 2) < high:
        terms = choose + counts * math.log(p) + (n - counts) * math.log1p(-p)
        if terms.max() + math.log(np.exp(terms - terms.max()).sum()) + slack < -nats:
            high = p
        else:
            low = p
    return high
