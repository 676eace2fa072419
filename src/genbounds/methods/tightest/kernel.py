"""Choose the inputs' scales and a kernel machine, by leave-one-out errors on the first rows."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.spatial.distance import pdist

from genbounds.certificates.method import Fit
from genbounds.core.arrays import Array, Examples, Weights
from genbounds.core.runtime import Runtime
from genbounds.data.standardising import standardised, statistics
from genbounds.methods.pick_to_learn.kernel import KernelMachine, gaussian_kernel
from genbounds.store.hdf5 import Entries
from genbounds.task.risks import Risk
from genbounds.task.task import Task
from genbounds.task.units import Units

TRIAL_ROWS, MAX_CENTRES = 1000, 8000
WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)  # These are multiples of the median distance.
RIDGES = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0)
GAINS = tuple(2 ** (k / 2) for k in range(9))  # Probabilities need scores that are further apart.
MIN_VARYING = 0.01  # At least this share of all variance must lie within the columns.


class Trial(NamedTuple):
    loss: tuple[float, float]
    """The risk decides, and the squared error breaks its ties."""
    bandwidth: float
    ridge: float
    outputs: Array
    """Each row's outputs are those of a machine that was fitted to all other rows."""


def _needs_gain(risk: Risk) -> bool:
    return not (risk.is_ranking or risk.scale)


def _problem(examples: Examples, risk: Risk, outputs: int) -> tuple[Array, Array, Array]:
    """Return the rows, their targets, and the roots of their weights, as a column."""
    y, weights = examples.y, Units.of(risk, examples).fit_weights()
    if risk.scale:
        targets = (y[:, None] - risk.scale[0]) / risk.scale[1]
    else:
        targets = 2.0 * y[:, None] - 1 if outputs == 1 else np.eye(outputs)[y]
    roots = np.ones(len(y)) if weights is None else np.sqrt(weights, dtype=float)
    return examples.flat.astype(float), targets, roots[:, None]


def _best_trial(examples: Examples, risk: Risk, outputs: int) -> Trial:
    examples = examples.take(slice(TRIAL_ROWS))
    (x, targets, roots), units = _problem(examples, risk, outputs), Units.of(risk, examples)
    median, trials = float(np.median(pdist(x[:300]) if len(x) > 1 else 0)) or 1.0, []
    for bandwidth in (median * width for width in WIDTHS):
        values, vectors = np.linalg.eigh(roots * gaussian_kernel(x, x, bandwidth) * roots.T)
        along = vectors.T @ (roots * targets)
        for ridge in RIDGES:
            inverse = 1 / (values + ridge)[:, None]
            missed = vectors @ (inverse * along) / (vectors**2 @ inverse)
            found = targets - missed / roots
            own = 0 if _needs_gain(risk) else units.mean(risk.losses(found, examples.y)) or 0
            trials.append(Trial((own, float((missed**2).sum())), bandwidth, ridge, found))
    return min(trials, key=lambda trial: trial.loss)


def scaling_for(aside: Examples, risk: Risk, outputs: int) -> Weights:
    """Scale all numbers alike, as suits pixels, or each column on its own, as suits a table."""
    alike = {"centre": aside.x.mean(dtype=float), "spread": aside.x.std(dtype=float) or 1.0}
    ways = [{name: np.array(value) for name, value in alike.items()}]
    if aside.x.ndim > 2:
        return ways[0]
    # A kernel ignores the columns' offsets, but a network cannot learn where those dwarf the rest.
    if aside.x.var(axis=0, dtype=float).mean() < MIN_VARYING * alike["spread"] ** 2:
        ways = []

    def loss_with(scaling: Weights) -> tuple[float, float]:
        tried = aside.take(slice(TRIAL_ROWS))
        return _best_trial(replace(tried, x=standardised(tried.x, scaling)), risk, outputs).loss

    return min([statistics(aside.x), *ways], key=loss_with)


@dataclass(frozen=True)
class Machine(Fit):
    machine: KernelMachine

    def outputs(self, x: Array) -> Array:
        return self.machine(x)

    def draw(self) -> Any:
        return self.machine.module()

    def entries(self) -> Entries:
        return Entries({"final": {k: np.asarray(v) for k, v in vars(self.machine).items()}})


def fitted_machine(outputs: int, task: Task, runtime: Runtime) -> Machine:
    risk, best = task.risk, _best_trial(task.train, task.risk, outputs)
    x, targets, roots = _problem(task.train.take(slice(MAX_CENTRES)), risk, outputs)
    gram = roots * gaussian_kernel(x, x, best.bandwidth) * roots.T
    gram[np.diag_indices(len(x))] += best.ridge
    coefficients = roots * linalg.cho_solve(
        linalg.cho_factor(gram, overwrite_a=True), roots * targets
    )
    if _needs_gain(risk):
        y = task.train.y[:TRIAL_ROWS]
        coefficients *= min(GAINS, key=lambda gain: risk.losses(gain * best.outputs, y).mean())
    return Machine(KernelMachine(x, coefficients, best.bandwidth))
