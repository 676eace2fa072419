"""Hold a trained network with its training set, and cache what several measures need."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from genbounds.core.arrays import Array, Examples, Weights, chunks
from genbounds.core.errors import NotCovered
from genbounds.core.lazy import rows_in_block
from genbounds.core.margins import margins
from genbounds.core.streams import stream, torch_seed
from genbounds.core.torch_state import seed_torch
from genbounds.measures.complexity.rows import Value, low_margin
from genbounds.measures.norms import NO_INITIAL
from genbounds.measures.settings import MeasureSettings
from genbounds.networks.calling import ChannelsLast, call
from genbounds.networks.inputs import Inputs, as_input, is_costly
from genbounds.networks.inspection import check_unmixed
from genbounds.networks.module_architecture import ModuleArchitecture
from genbounds.networks.modules import COSTLY_ROWS, as_array
from genbounds.networks.network import Checkpoint
from genbounds.networks.tracing import fold_batch_norms
from genbounds.training.losses import loss_function

INPUTS_AT_ONCE = 2**18  # Batches of this many numbers keep the activations in a CPU's cache.
MIN_ROWS, MAX_ROWS = 64, 1024
PROBE_ROWS = 8
FLOOR = 1e-3  # This is e. Smaller weights are perturbed as if they had this magnitude.

Result = TypeVar("Result")


class Subject:
    """The network being measured is held twice: ``module`` has its batch norms folded, and
    ``as_trained`` has not. Only parameters with two axes or more are counted and perturbed."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        sample: Examples,
        settings: MeasureSettings,
        device: str = "cpu",
    ) -> None:
        seed_torch(torch_seed(settings.seed, "measures"))  # The module may draw noise.
        self._checkpoint, self.settings, self.device = checkpoint, settings, device
        self.shape = checkpoint.network.architecture.input_shape
        self.x, self.y, self.m = sample.x.reshape(-1, *self.shape), sample.y, len(sample.y)
        self.as_trained = checkpoint.network.module(device).eval()
        self.module = self._folded(checkpoint.network.weights).to(device)
        self.loss = loss_function(settings.loss, settings.loss_bound)
        self.loss_takes_logits = settings.loss != "squared"  # Training does the same.
        fitting = INPUTS_AT_ONCE // math.prod(self.shape) if device == "cpu" else MAX_ROWS
        fewest = min(MIN_ROWS, rows_in_block(self.shape))
        self._rows_at_once = min(max(fitting, fewest), MAX_ROWS)
        if is_costly(self.as_trained):
            self._rows_at_once = COSTLY_ROWS
        self.found: dict[Callable[..., Any], Any] = {}

    def _folded(self, weights: Weights) -> nn.Module:
        module = self._checkpoint.network.with_weights(weights).module().eval()
        return fold_batch_norms(module, self.x[:PROBE_ROWS])

    def batches(self, rows: Array) -> Iterator[Array]:
        return (rows[part] for part in chunks(len(rows), self._rows_at_once))

    @cached_property
    def mixing(self) -> str:
        """Say how an output depends on the rest of its batch, if it does."""
        try:
            if isinstance(self._checkpoint.network.architecture, ModuleArchitecture):
                with torch.random.fork_rng([]):
                    check_unmixed(self.as_trained, self.x[:: -(-self.m // PROBE_ROWS)])
        except NotCovered as reason:
            return str(reason)
        return ""

    def inputs(self, rows: slice | Array) -> Inputs:
        if self.mixing:
            raise NotCovered(self.mixing)
        return as_input(self.as_trained, self.x[rows])

    def labels(self, rows: slice | Array) -> Tensor:
        return torch.tensor(self.y[rows], dtype=torch.int64, device=self.device)

    def forward(
        self, x: Tensor, weights: Mapping[str, Tensor] | None = None, as_logits: bool = True
    ) -> Tensor:
        with ChannelsLast():
            return call(self.module, x, dict(weights) if weights else None, as_logits).logits

    def for_loss(self, rows: Array, weights: Mapping[str, Tensor] | None = None) -> Tensor:
        return self.forward(self.inputs(rows), weights, self.loss_takes_logits)

    @torch.no_grad()
    def logits_of(self, rows: Array, weights: Mapping[str, Tensor] | None = None) -> Array:
        parts = map(self.inputs, self.batches(rows))
        return as_array(torch.cat([self.forward(x, weights) for x in parts]))

    def accuracy_lost(self, rows: Array, weights: Mapping[str, Tensor]) -> int:
        """Count how many fewer examples these weights classify correctly than the trained ones."""
        if not np.isfinite(logits := self.logits_of(rows, weights)).all():
            raise NotCovered("the search failed: the logits overflow before the accuracy falls")
        correct = margins(logits, self.y[rows]) > 0
        return int((self.margins[rows] > 0).sum() - correct.sum())

    @cached_property
    def logits(self) -> Array:
        return self.logits_of(np.arange(self.m)).astype(np.float64)

    @cached_property
    def margins(self) -> Array:
        return margins(self.logits, self.y)

    @cached_property
    def some_rows(self) -> Array:
        """Pick at most ``settings.examples`` rows at random, as a user's rows may be sorted."""
        return stream(self.settings.seed, "measured rows").permutation(self.m)[
            : self.settings.examples
        ]

    @property
    def margin(self) -> float:
        return low_margin(self.margins)

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        if not (found := _weights_in(self.module)):
            raise NotCovered("the model has no matrix or kernel of weights")
        return found

    @cached_property
    def initial_module(self) -> nn.Module:
        if not (initial := self._checkpoint.initial):
            raise NotCovered(NO_INITIAL)
        return self._folded(initial)

    @cached_property
    def weights(self) -> Weights:
        return {name: as_array(w).astype(np.float64) for name, w in self.tensors.items()}

    @cached_property
    def changes(self) -> Weights:
        """Return how far each weight moved in training."""
        initial = _weights_in(self.initial_module)
        return {name: now - as_array(initial[name]) for name, now in self.weights.items()}

    @property
    def count(self) -> int:
        return sum(weight.numel() for weight in self.tensors.values())

    @property
    def confidence_term(self) -> float:
        return math.log(self.m / self.settings.delta) + 10

    def reported(self, complexity: float, note: str = "") -> Value:
        """Return √(μ/m), the form in which a measure μ is reported."""
        if complexity < 0:
            raise NotCovered("μ is negative, so it has no root")
        return Value(math.sqrt(complexity / self.m), note)


def _weights_in(module: nn.Module) -> dict[str, Tensor]:
    return {name: p.detach() for name, p in module.named_parameters() if p.ndim > 1}


def squared_norm(weights: Weights) -> float:
    return sum(float(np.vdot(weight, weight)) for weight in weights.values())


def once(find: Callable[[Subject], Result]) -> Callable[[Subject], Result]:
    """Cache a result, or a failure, on the subject, so that several measures can share it."""

    @wraps(find)
    def remembered(subject: Subject) -> Result:
        if find not in subject.found:
            try:
                subject.found[find] = find(subject)
            except NotCovered as reason:
                subject.found[find] = reason
        if isinstance(found := subject.found[find], NotCovered):
            raise found
        return cast(Result, found)

    return remembered


@contextmanager
def differentiating() -> Iterator[None]:
    """Enable gradients, with the one attention kernel that has a second derivative."""
    try:
        with torch.enable_grad(), sdpa_kernel(SDPBackend.MATH):
            yield
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        raise NotCovered(f"torch cannot differentiate it ({str(error).splitlines()[0]})") from error


def subject_of(
    checkpoint: Checkpoint, sample: Examples, settings: MeasureSettings, device: str = "cpu"
) -> Subject | None:
    """Return None if the run diverged, which includes logits that overflow."""
    if checkpoint.diverged:
        return None
    subject = Subject(checkpoint, sample, settings, device)
    return subject if subject.mixing or np.isfinite(subject.logits).all() else None
