"""Replay the reference trainer's steps as a CUDA graph, which saves the cost of launching them."""

from collections.abc import Callable

import torch
from torch import Tensor

from genbounds.core.arrays import Examples
from genbounds.networks.network import Network
from genbounds.training.recipe import Recipe
from genbounds.training.reference import ReferenceTrainer

STEPS_IN_GRAPH = 16

Work = Callable[[], None]


def run_and_capture(work: Work) -> Work:
    """Do the work once, and return a function that does it again."""
    # The first run is real training. It also makes the optimiser's buffers, which capture needs.
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        work()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph.replay


class GraphedTrainer(ReferenceTrainer):
    """A graph reads fixed addresses, so each group's row numbers go through one buffer."""

    def __init__(
        self,
        network: Network,
        sample: Examples,
        recipe: Recipe,
        device: str,
        capture: Callable[[Work], Work] = run_and_capture,
    ) -> None:
        super().__init__(network, sample, recipe, device)
        self._capture = capture
        self._replay: Work | None = None
        steps = max(1, min(STEPS_IN_GRAPH, len(sample.y) // recipe.batch_size))
        self._rows = torch.zeros(steps * recipe.batch_size, dtype=torch.int64, device=device)

    def _run(self, order: Tensor) -> None:
        for group in order.split(len(self._rows)):
            if len(group) < len(self._rows):
                self._steps(group)
                continue
            self._rows.copy_(group)
            if self._replay is None:
                self._replay = self._capture(lambda: self._steps(self._rows))
            else:
                self._replay()
