"""The reference trainer: torch autograd, for any module, loss and optimiser."""

import torch
from torch import Tensor

from genbounds import optim
from genbounds.core.arrays import Array, Examples, Weights
from genbounds.networks.modules import load, predict, weights_of
from genbounds.networks.network import Network
from genbounds.training.losses import loss_function
from genbounds.training.optimizers import flatten_state, make_optimizer, restore_state
from genbounds.training.recipe import Recipe


class ReferenceTrainer:
    """The data is moved to the device once, and no step waits for the host."""

    def __init__(self, network: Network, sample: Examples, recipe: Recipe, device: str) -> None:
        self.on_host = device == "cpu"
        self._device = device
        self._recipe = recipe
        self._module = network.module(device)
        self._x = torch.tensor(sample.x, device=device).reshape(
            -1, *network.architecture.input_shape
        )
        self._y = torch.tensor(sample.y, dtype=torch.int64, device=device)
        self._loss = loss_function(recipe.loss, recipe.loss_bound)
        self._optimizer = make_optimizer(self._module.parameters(), recipe, not self.on_host)
        if not self.on_host:
            reduced = recipe.precision == "tf32"
            torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = reduced

    def run_epoch(self, order: Array, seed: int) -> None:
        torch.manual_seed(seed)
        self._module.train()
        # Between epochs the module holds the outer weights, and not the inner chain.
        if isinstance(self._optimizer, optim.LocalEntropyOptimizer):
            self._optimizer.train()
        self._run(torch.tensor(order, device=self._device))
        if isinstance(self._optimizer, optim.LocalEntropyOptimizer):
            self._optimizer.eval()

    def _run(self, order: Tensor) -> None:
        self._steps(order)

    def _steps(self, order: Tensor) -> None:
        for rows in order.split(self._recipe.batch_size):
            self._optimizer.zero_grad()
            logits = self._module(self._x[rows]).reshape(len(rows), -1)
            self._loss(logits, self._y[rows]).backward()
            self._optimizer.step()

    def logits(self, rows: slice) -> Array:
        return predict(self._module, self._x[rows])

    def weights(self) -> Weights:
        return weights_of(self._module)

    def optimizer_state(self) -> Weights:
        return flatten_state(self._optimizer)

    def restore(self, weights: Weights, optimizer_state: Weights) -> None:
        load(self._module, weights, self._device)
        restore_state(self._optimizer, optimizer_state)
