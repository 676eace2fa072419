"""The bound for a preferent compression."""

import math

import numpy as np

ROUNDING = 1e-12  # Each example adds at most this error to the logarithm of the sum.


def compression_bound(k: int, n: int, nats: float) -> float:
    """Return the root ε of (δ/n) Σ_{m=k}^{n−1} C(m,k)/C(n,k) · (1 − ε)^(m−n) = 1, with δ = e^−nats,
    rounded up. It bounds the chance that a new example changes a compression of size k.

    Campi and Garatti (2023), *Compression, generalization and learning*, Theorem 4,
    arXiv:2301.12767.

    >>> round(compression_bound(1, 2, math.log(20)), 9)
    0.9875
    """
    if k >= n:
        return 1.0
    left_out = np.arange(1, n - k + 1)  # n − m
    ratios = np.cumsum(np.log1p(-k / (n + 1 - left_out)))  # C(m − 1, k) / C(m, k) = 1 − k/m
    level = nats + math.log(n) + ROUNDING * (n + nats)
    low, high = k / n, 1.0
    while low < (middle := (low + high) / 2) < high:
        terms = ratios - left_out * math.log1p(-middle)
        if terms.max() + math.log(np.exp(terms - terms.max()).sum()) > level:
            high = middle
        else:
            low = middle
    return high
