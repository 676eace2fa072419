"""Collect, in float64, what the built-in bounds need to know of a network and its inputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from genbounds.core.arrays import Examples, Weights, as_numbers
from genbounds.core.errors import NotCovered
from genbounds.core.lazy import blocks
from genbounds.measures.layer_norms import LayerNorms, applied, step_norms
from genbounds.measures.levels import Levels, as_chain
from genbounds.networks.layers import Dense
from genbounds.networks.module_architecture import ModuleArchitecture
from genbounds.networks.network import Checkpoint
from genbounds.networks.steps import Fixed, Learned, Merge, Step

NO_INITIAL = "it needs the initial weights, which were not given"


@dataclass(frozen=True)
class Norms:
    m: int
    largest_input: float
    """This is B = max ‖x‖."""
    inputs_frobenius: float
    parameters: int
    distance_from_init: float | None
    """It covers all parameters. None means no initial weights, so no other distance is valid."""
    uncovered: str = ""
    """This says why the model could not be traced. If it is set, the fields below are empty."""
    matrices: Sequence[LayerNorms] = ()
    """Each learned step has an entry, which ignores its bias."""
    levels: Levels | None = None
    """These are the same matrices, widened to carry any skips."""
    bias_free: Levels | None = None
    """This chain computes the same with no bias and f(0) = 0. It is None if there is none."""
    biases: Sequence[int] = ()
    """Each matrix has this many biases. If there are any, ``bias_free`` takes inputs (x, 1)."""
    path_norm: float = 0.0
    convolutional: bool = False
    skip: str = ""
    """This names the first step that merges signals."""
    inhomogeneous: str = ""
    """This names the first step that is neither a layer nor a homogeneous activation."""
    not_relu: str = ""
    """This names the first step that is neither a layer nor a ReLU."""

    def chain(self, from_initial: bool = False) -> Levels:
        if self.levels is None:
            raise NotCovered(self.uncovered)
        if from_initial and self.distance_from_init is None:
            raise NotCovered(NO_INITIAL)
        return self.levels


def path_norm(steps: Sequence[Step], inputs: int) -> float:
    """Return the root of the sum, over input-to-output paths, of their squared weights' product."""
    totals = np.ones(inputs)
    for step in steps:
        if isinstance(step, Learned):
            totals = applied(step.layer, np.square(step.weight, dtype=np.float64), totals)
    return math.sqrt(totals.sum())


def other_layers(spectral: Sequence[float]) -> list[float]:
    """Return ∏ sⱼ over j ≠ k for each k, without dividing by a norm that may be zero."""
    return [math.prod([*spectral[:k], *spectral[k + 1 :]]) for k in range(len(spectral))]


def spectral_complexity(spectral: Sequence[float], distances_21: Sequence[float]) -> float:
    """Return ∏ sₖ · (Σ (bₖ/sₖ)^(2/3))^(3/2), which is equation 1.2 of arXiv:1706.08498.

    >>> round(spectral_complexity([1, 1], [8, 0]), 9)
    8.0
    """
    pairs = zip(distances_21, other_layers(spectral), strict=True)
    return math.pow(sum(math.pow(b * rest, 2 / 3) for b, rest in pairs), 3 / 2)


def distance(first: Weights, second: Weights, names: Sequence[str]) -> float:
    parts = (np.subtract(first[name], second[name], dtype=np.float64) for name in names)
    return math.sqrt(sum(float(np.vdot(part, part)) for part in parts))


def measure_norms(checkpoint: Checkpoint, sample: Examples) -> Norms:
    architecture = checkpoint.network.architecture
    final, initial = checkpoint.network.weights, checkpoint.initial
    names = architecture.parameter_names()
    parts = map(as_numbers, blocks(sample.x))
    squares = np.concatenate([np.einsum("ij,ij->i", x, x, dtype=np.float64) for x in parts])
    of_any_model = Norms(
        m=len(sample.y),
        largest_input=math.sqrt(squares.max()),
        inputs_frobenius=math.sqrt(squares.sum()),
        parameters=sum(final[name].size for name in names),
        distance_from_init=distance(final, initial, names) if initial else None,
    )
    try:
        steps = architecture.steps(final)
        at_start = architecture.steps(initial) if initial else steps
        if steps != at_start:
            raise NotCovered("its steps depend on the values of its weights")
        if isinstance(architecture, ModuleArchitecture):
            architecture.check_steps(final, sample.x, steps)
    except NotCovered as reason:
        return replace(of_any_model, uncovered=str(reason))
    return _with_steps(of_any_model, steps, at_start, sample.flat.shape[1])


def _with_steps(
    norms: Norms, steps: Sequence[Step], at_start: Sequence[Step], inputs: int
) -> Norms:
    learned, references = (
        [k for k in part if isinstance(k, Learned)] for part in (steps, at_start)
    )
    if not all(np.isfinite(step.weight).all() for step in [*learned, *references]):
        return replace(norms, uncovered="an effective weight is not finite")
    biases = [0 if step.bias is None else len(step.bias) for step in learned]
    found = [
        step_norms(now, before, affine=any(biases), is_last=now is learned[-1])
        for now, before in zip(learned, references, strict=True)
    ]
    matrices, others = [k[0] for k in found], [k for k in steps if not isinstance(k, Learned)]
    inhomogeneous = [k.name for k in others if not (isinstance(k, Fixed) and k.homogeneous)]
    keeps_zero = all(k.keeps_zero for k in others if isinstance(k, Fixed))
    return replace(
        norms,
        matrices=matrices,
        levels=as_chain(steps, matrices, inputs),
        bias_free=as_chain(steps, [k[-1] for k in found], inputs, any(biases))
        if keeps_zero
        else None,
        biases=biases,
        path_norm=0.0 if inhomogeneous else path_norm(steps, inputs),
        convolutional=not all(isinstance(step.layer, Dense) for step in learned),
        skip=next((k.name for k in others if isinstance(k, Merge)), ""),
        inhomogeneous=next(iter(inhomogeneous), ""),
        not_relu=next((k.name for k in others if not (isinstance(k, Fixed) and k.is_relu)), ""),
    )
