"""The complexity terms of published bounds. They omit constants and logarithms: no guarantees.

A function in ``MARGIN_TERMS`` gives C, and the term is C / (γ√m). One in ``COUNTING_TERMS``
gives a capacity N, and the term is √(N/m).
"""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate

from genbounds.bounds.norms import Norms
from genbounds.errors import NotCovered


def _other_layers(spectral: Sequence[float]) -> list[float]:
    """∏ sⱼ over j ≠ k, for each k, without dividing by a norm that may be zero."""
    return [math.prod([*spectral[:k], *spectral[k + 1 :]]) for k in range(len(spectral))]


def spectral_complexity(spectral: Sequence[float], distances_21: Sequence[float]) -> float:
    """∏ sₖ · (Σ (bₖ/sₖ)^(2/3))^(3/2).

    >>> round(spectral_complexity([1, 1], [8, 0]), 9)
    8.0
    """
    pairs = zip(distances_21, _other_layers(spectral), strict=True)
    return math.pow(sum(math.pow(b * rest, 2 / 3) for b, rest in pairs), 3 / 2)


def bartlett17(norms: Norms) -> float:
    """Bartlett, Foster and Telgarsky (2017), with the initial weights as reference matrices."""
    layers = norms.layers()
    return spectral_complexity([k.spectral for k in layers], [k.distance_21 for k in layers])


def neyshabur18(norms: Norms) -> float:
    """Neyshabur, Bhojanapalli and Srebro (2018): d√h · ∏ sₖ · √(Σ ‖Δₖ‖_F² / sₖ²)."""
    layers = norms.layers()
    width = max(k.outputs for k in layers[:-1] or layers)
    pairs = zip(layers, _other_layers([k.spectral for k in layers]), strict=True)
    return len(layers) * math.sqrt(width) * math.hypot(*(k.distance * rest for k, rest in pairs))


def neyshabur19(norms: Norms) -> float:
    """Neyshabur, Li, Bhojanapalli, LeCun and Srebro (2019): ‖W₂‖_F (‖Δ₁‖_F + ‖Z₁‖₂)."""
    layers = norms.layers()
    if len(layers) != 2:
        raise NotCovered(f"it covers one hidden layer, and this network has {len(layers) - 1}")
    hidden, head = layers
    return head.frobenius * (hidden.distance + hidden.initial_spectral)


def golowich18(norms: Norms) -> float:
    """Golowich, Rakhlin and Shamir (2018): √d · ∏ ‖Wₖ‖_F."""
    layers = norms.layers()
    return math.sqrt(len(layers)) * math.prod(k.frobenius for k in layers)


def path_norm(norms: Norms) -> float:
    """The ℓ₂ path norm of Neyshabur, Tomioka and Srebro (2015)."""
    norms.layers()
    return norms.path_norm


def parameter_count(norms: Norms) -> float:
    if not norms.parameters:
        raise NotCovered(norms.uncovered)
    return norms.parameters


def vc_dimension(norms: Norms) -> float:
    """The upper bound of Bartlett, Harvey, Liaw and Mehrabian (2019) for ReLU networks.

    L + (Σᵢ Wᵢ) log₂(4eR log₂(2eR)), where Wᵢ counts the parameters up to layer i,
    R = Σᵢ i·kᵢ, and layer i has kᵢ units. Two logits count as one output, their difference.
    """
    layers = norms.layers()
    if norms.convolutional:
        raise NotCovered("it is implemented for dense networks, and this one has convolutions")
    if layers[-1].outputs > 2:
        raise NotCovered(f"it covers two classes, and this network has {layers[-1].outputs}")
    units = [*(k.outputs for k in layers[:-1]), 1]
    sizes = [n * (k.inputs + bool(b)) for n, k, b in zip(units, layers, norms.biases, strict=True)]
    r = sum(depth * count for depth, count in enumerate(units, start=1))
    bits = math.log2(4 * math.e * r * math.log2(2 * math.e * r))
    return len(layers) + sum(accumulate(sizes)) * bits


Term = Callable[[Norms], float]
MARGIN_TERMS: dict[str, Term] = {
    "bartlett17": bartlett17,
    "neyshabur18": neyshabur18,
    "neyshabur19": neyshabur19,
    "golowich18": golowich18,
    "path_norm": path_norm,
}
COUNTING_TERMS: dict[str, Term] = {
    "parameter_count": parameter_count,
    "vc_dimension": vc_dimension,
}
BUILT_IN = (*MARGIN_TERMS, *COUNTING_TERMS)
