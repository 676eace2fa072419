"""Evaluate the bound of Bartlett, Foster and Telgarsky (2017) with all its constants, as in Lemma
A.8 of arXiv:1706.08498.

For γ, sₖ and bₖ fixed before the data is seen, with probability 1 − δ every bias-free chain
with ‖Wₖ‖₂ ≤ sₖ and ‖Wₖ − Zₖ‖₂,₁ ≤ bₖ has an error of at most

    margin error + 8/m + 72 ‖X‖_F ln(2W) ln(m) ρ C(s, b) / (γm) + 3 √(ln(2/δ) / (2m)),

where W is the largest width, and ρ the product of the Lipschitz constants of the fixed maps,
each of which takes 0 to 0. Trained norms are not fixed beforehand, so each of 1/γ, sₖ and
bₖ is rounded up to a grid, and a union bound pays for the grid.
"""

import math

from genbounds.core.errors import NotCovered
from genbounds.measures.norms import Norms, spectral_complexity

GRID_RATIO = 1.1
SMALLEST = 1e-12
SLACK = 1 + 1e-9  # This covers the rounding error of the norms and of this formula.


def on_grid(value: float) -> tuple[float, float]:
    """Return the next grid point up, and what the union bound pays for it in nats.

    Each integer j gets the share 1 / (2(|j| + 1)(|j| + 2)) of δ. The shares sum to 3/4.
    """
    j = math.ceil(math.log(max(value, SMALLEST) * SLACK, GRID_RATIO))
    return GRID_RATIO**j, math.log(2 * (abs(j) + 1) * (abs(j) + 2))


def bartlett_guarantee(norms: Norms, gamma: float, margin_error: float, delta: float) -> float:
    """Bound the error with confidence 1 − δ, for all γ and all weights at once."""
    if norms.bias_free is None:
        raise NotCovered(
            "no guarantee: an activation or a shift moves 0, which the theorem forbids"
        )
    layers, m = norms.bias_free.matrices, norms.m
    inputs = math.sqrt(norms.inputs_frobenius**2 + (m if any(norms.biases) else 0))
    width = max(3, *(max(k.inputs, k.outputs) for k in layers))
    inverse_gamma, nats = on_grid(1 / gamma)
    spectral, spectral_nats = zip(*(on_grid(k.spectral) for k in layers), strict=True)
    distances, distance_nats = zip(*(on_grid(k.distance_21) for k in layers), strict=True)
    nats += sum(spectral_nats) + sum(distance_nats)
    complexity = inputs * spectral_complexity(spectral, distances) * inverse_gamma
    complexity *= norms.bias_free.lipschitz
    rademacher = (8 + 72 * math.log(2 * width) * math.log(m) * complexity) / m
    confidence = 3 * math.sqrt((math.log(2 / delta) + nats) / (2 * m))
    return (margin_error + rademacher + confidence) * SLACK
