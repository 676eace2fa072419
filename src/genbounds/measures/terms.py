"""This is the table of built-in bounds. A term omits constants and logs, so it is no guarantee.

To add a measure, write its formula here and name it in ``MEASURES``. The page shows the
two paragraphs of its docstring, the formula and the source.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

from genbounds.core.errors import NotCovered
from genbounds.measures.bounds import Measure
from genbounds.measures.guarantee import bartlett_guarantee
from genbounds.measures.levels import Levels
from genbounds.measures.measurement import Measurement
from genbounds.measures.norms import Norms, other_layers, spectral_complexity


@dataclass
class MarginTerm(Measure):
    """The term is C / (γ√m), for a complexity C."""

    formula: Callable[[Norms], float]
    with_constants: Callable[[Norms, float, float, float], float] | None = None
    takes_margin = scales_with_inputs = True

    def term(self, measurement: Measurement, gamma: float) -> float:
        return self.formula(measurement.norms) / (gamma * math.sqrt(measurement.norms.m))


@dataclass
class CountingTerm(Measure):
    """The term is √(N/m), for a capacity N."""

    formula: Callable[[Norms], float]

    def term(self, measurement: Measurement, gamma: float) -> float:
        return math.sqrt(self.formula(measurement.norms) / measurement.norms.m)


def _homogeneous_chain(norms: Norms, from_initial: bool = False) -> Levels:
    chain = norms.chain(from_initial)
    if norms.inhomogeneous:
        reason = "it covers chains of layers and activations such as ReLU, with f(cz) = c·f(z)"
        raise NotCovered(f"{reason}, and here is {norms.inhomogeneous}")
    return chain


def bartlett17(norms: Norms) -> float:
    """ρ · ∏ sₖ · (Σ (‖Δₖ‖₂,₁/sₖ)^(2/3))^(3/2)

    Bartlett, Foster and Telgarsky (2017), Theorem 1.1, arXiv:1706.08498, with the initial weights
    as reference matrices.
    """
    chain = norms.chain(from_initial=True)
    spectral, distances = zip(*((k.spectral, k.distance_21) for k in chain.matrices), strict=True)
    return chain.lipschitz * spectral_complexity(spectral, distances)


def neyshabur18(norms: Norms) -> float:
    """d√h · ∏ sₖ · √(Σ ‖Δₖ‖_F² / sₖ²)

    Neyshabur, Bhojanapalli and Srebro (2018), Theorem 1, arXiv:1707.09564, with distances from the
    initial weights for their norms.
    """
    layers, lipschitz = norms.matrices, norms.chain(from_initial=True).lipschitz
    if norms.skip:
        raise NotCovered(f"it covers chains, and {norms.skip} ends a skip")
    width = max(k.outputs for k in layers[:-1] or layers)
    pairs = zip(layers, other_layers([k.spectral for k in layers]), strict=True)
    distances = math.hypot(*(k.distance * rest for k, rest in pairs))
    return lipschitz * len(layers) * math.sqrt(width) * distances


def neyshabur19(norms: Norms) -> float:
    """‖W₂‖_F (‖Δ₁‖_F + ‖Z₁‖₂)

    Neyshabur, Li, Bhojanapalli, LeCun and Srebro (2019), Theorem 2, arXiv:1805.12076.
    """
    layers, lipschitz = norms.matrices, _homogeneous_chain(norms, from_initial=True).lipschitz
    if len(layers) != 2:
        raise NotCovered(f"it covers one hidden layer, and this network has {len(layers) - 1}")
    hidden, head = layers
    return lipschitz * head.frobenius * (hidden.distance + hidden.initial_spectral)


def golowich18(norms: Norms) -> float:
    """√d · ∏ ‖Wₖ‖_F

    Golowich, Rakhlin and Shamir (2018), Theorem 1, arXiv:1712.06541.
    """
    layers, lipschitz = norms.matrices, _homogeneous_chain(norms).lipschitz
    return lipschitz * math.sqrt(len(layers)) * math.prod(k.frobenius for k in layers)


def path_norm(norms: Norms) -> float:
    """√(Σ over paths of ∏ w²)

    Neyshabur, Tomioka and Srebro (2015), §4, arXiv:1503.00036.
    """
    return _homogeneous_chain(norms).lipschitz * norms.path_norm


def parameter_count(norms: Norms) -> float:
    """the number of parameters

    A rule of thumb, and no theorem.
    """
    if not norms.parameters:
        raise NotCovered(norms.uncovered)
    return norms.parameters


def vc_dimension(norms: Norms) -> float:
    """d + (Σᵢ Pᵢ) log₂(4eR log₂(2eR)), with Pᵢ the parameters up to layer i and R = Σᵢ i·unitsᵢ

    Bartlett, Harvey, Liaw and Mehrabian (2019), Theorem 6, arXiv:1703.02930. Two logits count as
    one output, their difference.
    """
    layers = norms.chain().matrices
    if norms.not_relu:
        raise NotCovered(f"it covers ReLU chains, and here is {norms.not_relu}")
    if norms.convolutional:
        raise NotCovered("it is implemented for dense networks, and this one has convolutions")
    if layers[-1].outputs > 2:
        raise NotCovered(f"it covers two classes, and this network has {layers[-1].outputs}")
    units = [*(k.outputs for k in layers[:-1]), 1]
    sizes = [n * (k.inputs + bool(b)) for n, k, b in zip(units, layers, norms.biases, strict=True)]
    r = sum(depth * count for depth, count in enumerate(units, start=1))
    bits = math.log2(4 * math.e * r * math.log2(2 * math.e * r))
    return len(layers) + sum(accumulate(sizes)) * bits


MEASURES: dict[str, Measure] = {
    "bartlett17": MarginTerm(bartlett17, with_constants=bartlett_guarantee),
    "neyshabur18": MarginTerm(neyshabur18),
    "neyshabur19": MarginTerm(neyshabur19),
    "golowich18": MarginTerm(golowich18),
    "path_norm": MarginTerm(path_norm),
    "parameter_count": CountingTerm(parameter_count),
    "vc_dimension": CountingTerm(vc_dimension),
}
