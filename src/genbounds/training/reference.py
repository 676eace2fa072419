"""The reference trainer uses torch autograd, and takes any module, loss and optimiser."""

import copy
from contextlib import suppress
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from genbounds import optim
from genbounds.core.arrays import Array, Examples, Weights
from genbounds.core.lazy import is_lazy
from genbounds.core.torch_state import draws_numbers, has_bfloat16, seed_torch
from genbounds.core.usercode import accepted
from genbounds.networks.calling import ChannelsLast, call
from genbounds.networks.chain import Chain
from genbounds.networks.frozen import FrozenBody, frozen_body
from genbounds.networks.inputs import as_input
from genbounds.networks.inspection import PROBE_ROWS
from genbounds.networks.modules import BATCH_NORMS, load, predict, weights_of
from genbounds.networks.network import Network
from genbounds.training.losses import loss_function
from genbounds.training.optimizers import flatten_state, make_optimizer, restore_state, whole_state
from genbounds.training.recipe import Recipe


def augmented(x: Tensor, recipe: Recipe) -> Tensor:
    """Flip and crop each image at random. A crop shifts the image and fills the gap with zeros."""
    assert recipe.image is not None
    images, count = x.reshape(len(x), *recipe.image), len(x)
    if "flip" in recipe.augment:
        flipped = torch.rand(count, 1, 1, 1, device=x.device) < 0.5
        images = torch.where(flipped, images.flip(3), images)
    if "crop" in recipe.augment:
        _, height, width = recipe.image
        padded = functional.pad(images, [recipe.crop_padding] * 4)
        windows = padded.unfold(2, height, 1).unfold(3, width, 1)
        top, left = torch.randint(2 * recipe.crop_padding + 1, (2, count), device=x.device)
        images = windows[torch.arange(count, device=x.device), :, top, left]
    return images.reshape(x.shape)


class ReferenceTrainer:
    """Data that fits is moved to the device once, and then no step waits for the host."""

    def __init__(
        self, network: Network, sample: Examples, recipe: Recipe, device: str, epochs: int = 1
    ) -> None:
        self.on_host = device == "cpu"
        self._device = device
        self._recipe = recipe
        self._module = network.module(device)
        self._named, shape = dict(self._module.named_parameters()), network.architecture.input_shape
        x = sample.x.reshape(-1, *shape)
        self._body, self._lazy = self._frozen_body(x, epochs), x if is_lazy(x) else None
        if self._body:
            self._x, self._lazy = self._body.features(x), None
        else:
            self._x = torch.tensor(np.asarray(x if self._lazy is None else x[:1]), device=device)
        if recipe.scale:
            targets = (sample.y[:, None] - recipe.scale[0]) / recipe.scale[1]
            self._y = torch.tensor(targets, dtype=torch.float32, device=device)
        else:
            dtype = torch.int64 if recipe.has_margins else None  # A corpus keeps its narrow ids.
            self._y = torch.tensor(sample.y, dtype=dtype, device=device)
        self._loss = loss_function(recipe.loss, recipe.loss_bound, bool(recipe.scale))
        self._optimizer = make_optimizer(self._module.parameters(), recipe, not self.on_host)
        self._rates = [group.get("lr") for group in self._optimizer.param_groups]
        self._takes_closure = recipe.optimizer == "own" and bool(
            accepted(self._optimizer.step, closure=None)
        )
        self._may_change_input = not isinstance(network.architecture, Chain)
        self._joins_last_row = len(sample.y) % recipe.batch_size == 1 and not self._takes_one_row()
        self._is_halved = recipe.precision == "bfloat16" and has_bfloat16(device)
        if not self.on_host:
            reduced = recipe.precision == "tf32"
            torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = reduced

    def _frozen_body(self, x: Array, epochs: int) -> FrozenBody | None:
        """The body is recorded in evaluation mode, so training mode must compute the same."""
        module, recipe = self._module, self._recipe
        names = [name for name, parameter in module.named_parameters() if parameter.requires_grad]
        if (
            len(names) == len([*module.parameters()])
            or recipe.augment
            or recipe.precision != "float32"
        ):
            return None
        probe, trial = np.asarray(x[:PROBE_ROWS]), copy.deepcopy(module).train()
        with suppress(RuntimeError, ValueError), torch.no_grad():
            run = partial(call, trial, as_input(trial, probe), None)
            if not draws_numbers(run) and (recipe.see_through or not run().activation):
                is_same = torch.equal(
                    run().logits, call(module.eval(), as_input(module, probe)).logits
                )
                buffers = zip(trial.buffers(), module.buffers(), strict=True)
                if is_same and all(starmap(torch.equal, buffers)):
                    return frozen_body(module, names, x, epochs * len(x))
        return None

    def _inputs(self, rows: Tensor) -> Tensor:
        if self._lazy is None:
            return self._x[rows]
        return torch.tensor(np.asarray(self._lazy[rows.cpu().numpy()]), device=self._device)

    def _takes_one_row(self) -> bool:
        """Tell whether a batch of one row can train. Batch norm needs two values for each
        channel."""
        try:
            if not self._body and any(
                isinstance(part, BATCH_NORMS) for part in self._module.modules()
            ):
                copy.deepcopy(self._module).train()(self._x[:1].clone())
        except ValueError:
            return False
        return True

    def run_epoch(self, order: Array, seed: int, rate: float = 1.0) -> None:
        seed_torch(seed)
        if self._recipe.schedule != "constant":
            for group, lr in zip(self._optimizer.param_groups, self._rates, strict=True):
                group["lr"] = lr and lr * rate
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
        batches = list(order.split(self._recipe.batch_size))
        if self._joins_last_row:
            batches[-2:] = [torch.cat(batches[-2:])]
        for rows in batches:
            x = self._inputs(rows)
            x = augmented(x, self._recipe) if self._recipe.augment else x
            if self._takes_closure:
                self._optimizer.step(partial(self._gradients, x, self._y[rows]))
            else:
                self._gradients(x, self._y[rows])
                self._optimizer.step()

    def _gradients(self, x: Tensor, y: Tensor) -> Any:
        self._optimizer.zero_grad()
        if self._body:
            logits = self._body.logits(x, self._named)
        elif self._is_halved:
            with torch.autocast(x.device.type, torch.bfloat16), ChannelsLast():
                logits = call(self._module, x, None, self._recipe.see_through).logits.float()
        else:
            logits = call(self._module, x, None, self._recipe.see_through).logits
        loss = self._loss(logits, y)
        loss.backward()
        return loss

    def logits(self, rows: slice) -> Array:
        if self._body:
            with torch.no_grad():
                batches = self._x[rows].split(self._recipe.batch_size)
                return torch.cat([self._body.logits(k, self._named) for k in batches]).cpu().numpy()
        x = self._x[rows] if self._lazy is None else self._lazy[rows]
        return predict(self._module, x, self._recipe.see_through, self._may_change_input)

    def weights(self) -> Weights:
        return weights_of(self._module)

    def optimizer_state(self) -> Weights:
        return (whole_state if self._recipe.optimizer == "own" else flatten_state)(self._optimizer)

    def restore(self, weights: Weights, optimizer_state: Weights) -> None:
        load(self._module, weights, self._device)
        restore_state(self._optimizer, optimizer_state)
