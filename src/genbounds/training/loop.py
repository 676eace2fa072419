"""Run epochs until the stopping rule is met, saving the state on the way."""

import logging
import time

import numpy as np

from genbounds.core.arrays import Array, Weights
from genbounds.core.progress import Progress
from genbounds.core.runtime import Runtime, State
from genbounds.core.streams import stream, torch_seed
from genbounds.networks.network import Checkpoint, Network, Status
from genbounds.training.recipe import Trainer, TrainingSettings
from genbounds.training.stopping import Check, check

log = logging.getLogger(__name__)

CURVE_COLUMNS = (*Check._fields, "seconds")


def fit(
    trainer: Trainer, network: Network, y: Array, settings: TrainingSettings, runtime: Runtime
) -> Checkpoint:
    """Train. Each epoch's random streams follow from its number, so none needs saving."""
    recipe, rule, seed = settings.recipe, settings.stop, settings.seed
    resume, label = runtime.resume, runtime.label
    curve: list[tuple[float, ...]] = []
    snapshots: Weights = {}  # The keys are EPOCH:NAME, as a saved state cannot nest groups.
    if saved := resume.load():
        snapshots = saved["snapshots"]
        trainer.restore(saved["weights"], saved["optimizer"])
        curve = list(zip(*(saved["curve"][name] for name in CURVE_COLUMNS), strict=True))
        log.info(f"{label}: resuming after epoch {len(curve)}")

    def columns() -> Weights:
        return dict(zip(CURVE_COLUMNS, np.array(curve).T, strict=True))

    def state() -> State:
        now = {"weights": trainer.weights(), "optimizer": trainer.optimizer_state()}
        return now | {"curve": columns(), "snapshots": snapshots}

    started = time.monotonic() - (curve[-1][-1] if curve else 0.0)
    status: Status | None = None
    with Progress(label, len(curve), rule.epochs) as progress:
        while status is None:
            epoch = len(curve) + 1
            order = np.arange(len(y))
            if recipe.shuffle:
                stream(seed, "shuffle", epoch).shuffle(order)
            rate = recipe.rate(epoch, rule.max_epochs)
            trainer.run_epoch(order, torch_seed(seed, "noise", epoch), rate)
            figures, status = check(trainer, y, recipe, rule)
            curve.append((*figures, time.monotonic() - started))
            if epoch in recipe.snapshots:
                snapshots |= {f"{epoch}:{k}": array for k, array in trainer.weights().items()}
            on_margins = f"margin error {figures.margin_error:.4f}"
            progress.finished(
                epoch, on_margins if recipe.has_margins else f"loss {figures.loss:.4g}"
            )
            if status is None and epoch == rule.epochs:
                status = "converged"
            elif status is None and epoch >= rule.max_epochs:
                status = "max_epochs"
            elif status is None:
                resume.save_if_due(state)
    weights = trainer.weights()
    if not all(np.isfinite(array).all() for array in weights.values()):
        status = "diverged"
    by_epoch: dict[int, Weights] = {}
    for entry, array in snapshots.items():
        number, name = entry.split(":", 1)
        by_epoch.setdefault(int(number), {})[name] = array
    trained = network.with_weights(weights)
    return Checkpoint(trained, network.weights, status, len(curve), columns(), by_epoch)
