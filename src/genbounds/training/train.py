"""Train one network, by the fastest trainer that computes its recipe."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from genbounds.core.arrays import Array, Examples
from genbounds.core.lazy import is_lazy
from genbounds.core.runtime import ON_CPU, Runtime
from genbounds.networks.closed_form import Exponential, Linear
from genbounds.networks.mlp import Mlp
from genbounds.networks.network import Architecture, Checkpoint, Network
from genbounds.training.loop import fit
from genbounds.training.recipe import Recipe, Trainer, TrainingSettings

MAX_CACHED_WEIGHTS = 2**21
# Skipping the inputs' zeros pays only within these limits.
MAX_DENSITY, MIN_UNITS, MIN_WEIGHTS, MIN_BATCH = 0.25, 64, 2**16, 16
DENSITY_ROWS = 1024

TrainingPath = Literal["delayed", "sparse", "momentum", "graphed", "reference"]


def train(
    network: Network, sample: Examples, settings: TrainingSettings, runtime: Runtime = ON_CPU
) -> Checkpoint:
    """Train from the network's weights, which are left unchanged."""
    sample = sample if settings.first is None else sample.first(settings.first)
    architecture = network.architecture
    if isinstance(architecture, Linear | Exponential):
        trained = network.with_weights(architecture.one_step(sample))
        return Checkpoint(trained, network.weights, epochs=1, trainer="one_step")
    trainer = make_trainer(
        network, sample, settings.recipe, runtime.device, settings.stop.max_epochs
    )
    path = training_path(architecture, settings.recipe, runtime.device, sample.x)
    return replace(fit(trainer, network, sample.y, settings, runtime), trainer=path)


def is_worth_skipping_zeros(x: Array, units: int) -> bool:
    """Tell whether a dense layer of this many units is faster if it skips these inputs' zeros."""
    rows = x[:: math.ceil(len(x) / DENSITY_ROWS)]
    is_large = units >= MIN_UNITS and units * rows[0].size >= MIN_WEIGHTS
    return bool(is_large and np.count_nonzero(rows) <= MAX_DENSITY * rows.size)


def training_path(
    architecture: Architecture, recipe: Recipe, device: str, x: Array | None = None
) -> TrainingPath:
    if not isinstance(architecture, Mlp):
        return "reference"  # A user's forward may sync with the host, which no graph can replay.
    if architecture.dropout or recipe.augment or recipe.precision == "bfloat16":
        return "reference"
    if architecture.bias == "output" or recipe.output_bias_lr or is_lazy(x):
        return "reference"
    if device != "cpu":  # Schedules and the Langevin optimisers change their rates on the host.
        is_steady = recipe.optimizer in ("sgd", "adam", "adamw") and recipe.schedule == "constant"
        return "graphed" if is_steady else "reference"
    if (
        recipe.optimizer != "sgd"
        or recipe.weight_decay
        or recipe.loss == "bounded_ce"
        or recipe.scale
    ):
        return "reference"
    if recipe.momentum:
        if x is None or not architecture.hidden or recipe.batch_size < MIN_BATCH:
            return "reference"
        return "momentum" if is_worth_skipping_zeros(x, architecture.hidden[0]) else "reference"
    if len(architecture.hidden) == 1:
        return "delayed"
    return "sparse" if recipe.batch_size == 1 else "reference"


def _fits_cache(network: Network) -> bool:
    return sum(array.size for array in network.weights.values()) <= MAX_CACHED_WEIGHTS


def make_trainer(
    network: Network, sample: Examples, recipe: Recipe, device: str, epochs: int = 1
) -> Trainer:
    """Import only the chosen trainer, as numba and torch are both slow to load."""
    match training_path(network.architecture, recipe, device, sample.x):
        case "delayed" if recipe.batch_size == 1 and _fits_cache(network):
            from genbounds.training.fast.single import SingleTrainer

            return SingleTrainer(network, sample, recipe)
        case "delayed":
            from genbounds.training.fast.delayed import DelayedTrainer

            return DelayedTrainer(network, sample, recipe)
        case "sparse":
            from genbounds.training.fast.sparse import SparseTrainer

            return SparseTrainer(network, sample, recipe)
        case "momentum":
            from genbounds.training.fast.momentum import MomentumTrainer

            return MomentumTrainer(network, sample, recipe)
        case "graphed":
            from genbounds.training.fast.graphed import GraphedTrainer

            return GraphedTrainer(network, sample, recipe, device)
        case "reference":
            from genbounds.training.reference import ReferenceTrainer

            return ReferenceTrainer(network, sample, recipe, device, epochs)
