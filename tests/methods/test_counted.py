import math
from types import SimpleNamespace

import numpy as np
import pytest
from library_support import noisy_halves
from scipy.stats import binom

from genbounds.certificates.method import Counts
from genbounds.core.arrays import Examples
from genbounds.methods.code_length.coding import encoded
from genbounds.methods.code_length.method import CodeLength
from genbounds.methods.code_length.subspace import Quantised
from genbounds.methods.disagreement.method import Disagreement, Surrogate
from genbounds.task.risks import ERROR
from genbounds.task.task import Task
from genbounds.task.ties import decisions
from genbounds.task.units import Units
from genbounds.verify.formulas import binomial_upper


def by_code(n, errors, bits, delta):
    units = Units(ERROR, np.zeros(n, int))
    return CodeLength(delta=delta).bound(None, Counts(n, errors, bits=bits), units)[0].cells(units)


def by_disagreement(own, other, surrogate, delta, repeated=()):
    """The decision −1 is a tie."""
    logits = np.column_stack([own == 0, own == 1]).astype(float)
    fit, method = SimpleNamespace(outputs_alone=lambda x, seed: logits), Disagreement(delta=delta)
    task = Task(test=Examples(logits, np.full(len(own), -1)), auxiliary=Surrogate(surrogate, other))
    units = Units.of(ERROR, task.test, repeated)
    return method.bound(fit, method.score(fit, task, None), units)[0].cells(units)


@pytest.mark.parametrize(
    ("errors", "n", "bits", "delta", "expected"),
    [
        (0, 1000, 20, 0.05, 1 - (0.05 / 2**20) ** (1 / 1000)),
        (2400, 60000, 3000, 0.05, 0.1133423422),
        (1200, 60000, 20000, 0.035, 0.2656223122),
    ],
)
def test_occams_bound_has_the_values_that_scipy_gives(errors, n, bits, delta, expected):
    row = by_code(n, errors, bits, delta)
    assert row["certificate"] == pytest.approx(expected, abs=1e-10)
    assert binomial_upper(errors, n, bits * math.log(2) - math.log(delta)) == pytest.approx(
        expected
    )


def test_a_tie_or_a_nan_decides_nothing():
    assert decisions(np.array([[1, 0], [2, 2], [np.nan, 0], [0, np.inf]])).tolist() == [
        0,
        -1,
        -1,
        1,
    ]
    assert decisions(np.array([[1e-12], [1], [-1]])).tolist() == [-1, 1, 0]
    assert decisions(np.array([[-1], [0], [3], [np.nan]])).tolist() == [0, -1, 1, -1]


def test_disagreement_adds_the_bounds_and_the_deltas_and_two_ties_differ():
    surrogate = {"certificate": 0.0180286837, "delta": 0.025, "rigorous": True}
    own, other = np.zeros((2, 10000), int)
    own[:70], other[60:70] = -1, -1
    row = by_disagreement(own, other, surrogate, 0.01)
    assert (row["errors"], row["confidence"]) == (70, 0.965)
    assert row["certificate"] == pytest.approx(0.0272244016, abs=2e-10)


def test_repeated_inputs_count_on_top_of_the_differences_as_the_audit_counts_them():
    surrogate = {"certificate": 0.1, "delta": 0.025, "rigorous": True}
    own, other = np.arange(1000) < 30, np.zeros(1000, int)
    row = by_disagreement(own, other, surrogate, 0.01, repeated=range(20, 40))
    assert row["errors"] == 30
    assert row["certificate"] == pytest.approx(0.1 + binomial_upper(50, 1000, math.log(100)))


@pytest.mark.parametrize("noise", [0, 0.15])
def test_codes_and_disagreement_hold_at_their_rate_where_the_true_error_is_known(noise):
    """A threshold at t errs on the share |t|/2 of the clean labels."""
    multiples, slack = np.arange(-8, 9), []
    for seed in range(300):
        (x, y), unlabelled = (
            noisy_halves(400, noise, seed),
            noisy_halves(100, 0, seed + 999).x[:, 0],
        )
        errors = ((x[:, :1] > multiples / 8 + 0.05) != y[:, None]).sum(axis=0)
        best = errors.argmin()
        code, threshold = (
            encoded(1, [Quantised(136, multiples[[best]])]),
            multiples[best] / 8 + 0.05,
        )
        coded = by_code(400, errors[best], 8 * len(code), 0.1)
        predictions = ((unlabelled > t).astype(int) for t in (0.6, threshold))
        own = by_disagreement(*predictions, coded, 0.1)
        true = [noise + (1 - 2 * noise) * abs(t) / 2 for t in (threshold, 0.6)]
        slack.append([coded["certificate"] - true[0], own["certificate"] - true[1]])
    assert ((np.array(slack) < 0).sum(axis=0) <= binom.isf(1e-3, 300, [0.1, 0.2])).all()
    assert np.median(slack) < 0.3
