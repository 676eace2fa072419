"""Rewrite a network with skips as a chain, which Bartlett, Foster and Telgarsky (2017) cover.

Their theorem, 1.1 of arXiv:1706.08498, takes matrices with fixed Lipschitz maps between them. Take
as a level's signal all that later steps still need. A layer is then a matrix with identity blocks
that carry the skips past it. Its reference has the same blocks, so they add no distance.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from genbounds.measures.layer_norms import LayerNorms
from genbounds.networks.steps import Fixed, Learned, Merge, Step


@dataclass(frozen=True)
class Levels:
    matrices: Sequence[LayerNorms]
    lipschitz: float
    """This is the product of the fixed maps' Lipschitz constants."""


def _beside_carried(norm: float, keeps_source: bool, carries: bool) -> float:
    """Return ‖[I; A]‖ if A's input is carried on too, and ‖diag(I, A)‖ if only others are."""
    return math.hypot(1, norm) if keeps_source else max(1.0, norm) if carries else norm


def as_chain(
    steps: Sequence[Step], own: Sequence[LayerNorms], inputs: int, affine: bool = False
) -> Levels:
    """Build the chain from the learned steps' ``own`` norms. With ``affine``, it carries a 1."""
    last_use = {source: number for number, step in enumerate(steps, 1) for source in step.sources}
    sizes = [inputs, *(step.size for step in steps)]
    matrices: list[LayerNorms] = []
    lipschitz = 1.0
    for number, step in enumerate(steps, 1):
        carried = [signal for signal in range(number) if last_use.get(signal, 0) > number]
        keeps_source = any(source in carried for source in step.sources)
        match step:
            case Learned():
                norms, more = own[len(matrices)], sum(sizes[signal] for signal in carried)
                spectral = _beside_carried(norms.spectral, keeps_source, bool(carried))
                sides = {"inputs": norms.inputs + more, "outputs": norms.outputs + more}
                matrices.append(replace(norms, spectral=spectral, **sides))
            case Fixed():
                lipschitz *= _beside_carried(step.lipschitz, keeps_source, affine or bool(carried))
            case Merge():
                lipschitz *= _beside_carried(math.sqrt(2) if step.adds else 1, keeps_source, True)
    return Levels(matrices, lipschitz)
