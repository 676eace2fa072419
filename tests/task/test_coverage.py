"""Each pair of a risk and a kind of certificate holds at its rate, on a task whose risk is known.

The inputs are four cells, so a risk is a finite sum. Each predictor is a table that is fitted to
the sample, and the methods' own steps score it and bound it.
"""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import special, stats

from genbounds import risks
from genbounds.certificates.method import Fit, Refused
from genbounds.core.arrays import Examples
from genbounds.core.runtime import ON_CPU
from genbounds.methods.code_length.method import CodeLength
from genbounds.methods.disagreement.method import Disagreement, Surrogate, is_about_classes
from genbounds.methods.hold_out.method import HoldOut
from genbounds.methods.pac_bayes.gaussian import Gaussian, best_prior
from genbounds.methods.pac_bayes.method import PacBayes
from genbounds.methods.pac_bayes.posterior import Posterior, StochasticNetwork
from genbounds.methods.pick_to_learn.method import PickToLearn
from genbounds.methods.pick_to_learn.picking import Learner
from genbounds.networks.facts import ModelFacts
from genbounds.networks.layers import Dense
from genbounds.task.task import Task
from genbounds.task.ties import decisions
from genbounds.task.units import Units

SAMPLES, DRAWS, DELTA = 200, 150, 0.1
CHANCES = np.array([[30, 3, 1], [4, 24, 2], [3, 3, 12], [10, 6, 2]]) / 100  # by cell and label
TARGETS = np.array([11.0, 14, 19])  # A regression has these in place of the three classes.
SIZES = np.array([[1, 6, 6], [6, 1, 6], [6, 6, 1], [1, 6, 6]])  # A group repeats its one row.
FIXED = np.array([[2.0, 0, -1], [0, 2, -1], [0, -1, 1], [0, 1, -1]])
SPREAD = 0.2


def wrong(outputs, label, k=1):
    return (outputs >= outputs[..., label, None]).sum(-1) > k


def miss(outputs, label):
    return np.abs((15 + 5 * outputs[..., 0]).clip(10, 20) - TARGETS[label])


def brier(outputs, label):
    return ((special.softmax(outputs, -1) - np.eye(3)[label]) ** 2).sum(-1)


def log_loss(outputs, label):
    return -np.log(0.7 * special.softmax(outputs, -1)[..., label] + 0.1)


def costs(outputs, y):
    return (1 - outputs.softmax(1)[range(len(y)), y]) * (1 + y) - 1


RISKS = {
    "error": (risks.Error(), wrong),
    "top_k": (risks.TopK(2), lambda outputs, label: wrong(outputs, label, 2)),
    "class_error": (risks.ClassError(1), wrong),
    "balanced_error": (risks.BalancedError(), wrong),
    "precision": (risks.OneMinusPrecision(1), None),
    "f1": (risks.OneMinusF1(1), None),
    "absolute": (risks.Absolute(10, 20, scaled=True), miss),
    "squared": (risks.Squared(10, 20, scaled=True), lambda *given: miss(*given) ** 2),
    "brier": (risks.Brier(), brier),
    "log_loss": (risks.LogLoss(0.3), log_loss),
    "own": (
        risks.Bounded(costs, -1, 2),
        lambda outputs, label: (1 - special.softmax(outputs, -1)[..., label]) * (1 + label) - 1,
    ),
}


def true_risks(name, unit, tables):
    """Return the risk and then any of the classes', averaged over these tables of outputs."""
    chances = CHANCES * (SIZES if unit == "row" else 1)
    if name in ("precision", "f1"):
        called = chances[tables[0].argmax(1) == 1]
        others = called.sum() if name == "precision" else (called.sum() + chances[:, 1].sum()) / 2
        return [1 - called[:, 1].sum() / others]
    losses = np.column_stack([RISKS[name][1](tables, label).mean(0) for label in range(3)])
    by_class = (chances * losses).sum(0) / chances.sum(0)
    if name == "balanced_error":
        return [by_class.mean(), *by_class]
    return [by_class[1] if name == "class_error" else np.average(losses, weights=chances)]


def sample(risk, unit, rng):
    cells, labels = np.divmod(rng.choice(12, DRAWS, p=CHANCES.ravel()), 3)
    groups = np.repeat(np.arange(DRAWS), 1 if unit == "example" else SIZES[cells, labels])
    y = TARGETS[labels] if risk.target_range else labels
    return Examples(np.eye(4)[cells[groups]], y[groups], None if unit == "example" else groups)


def fitted_table(examples):
    if examples.y.dtype.kind == "f":
        return ((examples.y - 15) / 5 @ examples.x / (examples.x.sum(0) + 0.1))[:, None]
    # The offsets keep classes with equal counts from a tie.
    logits = np.log(examples.x.T @ np.eye(3)[examples.y] + [0.5, 0.6, 0.7])
    return logits - logits.mean(1, keepdims=True)


def fixed_table(risk):
    return np.array([[-0.8], [-0.1], [0.6], [0.0]]) if risk.target_range else FIXED


@dataclass(frozen=True)
class Table(Fit):
    table: np.ndarray
    code: bytes = b"1"

    def outputs(self, x):
        return x @ self.table

    def outputs_alone(self, x, seed):
        return self.outputs(x)


class TableLearner(Learner):
    is_opaque = True

    def learn(self, picks):
        return self.restored(fitted_table(picks), picks)

    def restored(self, kept, picks):
        self.weights = kept
        return Table(kept).outputs


def bounds(method, fit, task, scored):
    return method.bound(fit, method.score(fit, task, ON_CPU), Units.of(task.risk, scored))


def by_hold_out(risk, examples, rng):
    fit = Table(fixed_table(risk))
    return bounds(HoldOut(delta=DELTA), fit, Task(test=examples, risk=risk), examples), [fit.table]


def coded(risk, examples, delta):
    """One byte tells which of four rows each cell takes: the nearest to its fitted one."""
    rows = fixed_table(risk)
    fit = Table(rows[((fitted_table(examples)[:, None] - rows) ** 2).sum(2).argmin(1)])
    return bounds(CodeLength(delta=delta), fit, Task(train=examples, risk=risk), examples), fit


def by_code_length(risk, examples, rng):
    found, fit = coded(risk, examples, DELTA)
    return found, [fit.table]


def by_pac_bayes(risk, examples, rng):
    table = 0.4 * fitted_table(examples) if not risk.target_range else fitted_table(examples)
    gaussian = Gaussian({"0.weight": table.T}, {"0.weight": np.full(table.T.shape, SPREAD**2)})
    network = StochasticNetwork([Dense("0.", False, 4, table.shape[1])], gaussian)
    fit = Posterior(network, best_prior(gaussian, {"0.weight": 0 * table.T}, True), True, 0, {})
    method = PacBayes(delta=DELTA / 2, delta_mc=DELTA / 2, mc_draws=600)
    task = Task(train=examples, risk=risk, seed=int(rng.integers(2**31)))
    found = [k for k in bounds(method, fit, task, examples) if k.about.predictor == "stochastic"]
    return found, table + SPREAD * rng.standard_normal((500, *table.shape))


def by_pick_to_learn(risk, examples, rng):
    method, seed = PickToLearn(delta=DELTA, first=3, growth=1, stops=[12]), int(rng.integers(2**31))
    task = Task(train=examples, risk=risk, seed=seed, auxiliary=TableLearner())
    fit = method.fit(task, ON_CPU)
    return bounds(method, fit, task, examples), [fit.outputs(np.eye(4))]


def by_disagreement(risk, examples, rng):
    ((of_surrogate, *_), surrogate), own = coded(risk, examples, DELTA / 2), fixed_table(risk)
    units = Units.of(risk, examples)
    inputs = sample(risk, units.name, rng)
    answers = surrogate.outputs(inputs.x)
    answers = decisions(answers) if is_about_classes(risk, inputs.groups) else answers
    task = Task(test=inputs, risk=risk, auxiliary=Surrogate(of_surrogate.cells(units), answers))
    return bounds(Disagreement(delta=DELTA / 2), Table(own), task, inputs), [own]


KINDS = {
    HoldOut: by_hold_out,
    CodeLength: by_code_length,
    PacBayes: by_pac_bayes,
    PickToLearn: by_pick_to_learn,
    Disagreement: by_disagreement,
}


def risk_for(name, unit):
    risk = RISKS[name][0].for_outputs(1 if RISKS[name][0].target_range else 3)
    return risk.planned(group_cap=6) if unit == "row" else risk


def is_covered(kind, name, unit):
    """This is the table in docs/reference/risks.md."""
    if name in ("precision", "f1"):
        return kind is HoldOut and unit == "example"
    by_class = name in ("class_error", "balanced_error")
    if kind is PickToLearn:
        return unit == "example" or (unit == "group" and not by_class)
    return not by_class if kind is Disagreement else not (kind is PacBayes and unit == "row")


PAIRS = [
    (kind, name, unit) for kind in KINDS for name in RISKS for unit in ("example", "group", "row")
]
WITH_GROUPS = ("error", "class_error", "balanced_error", "absolute")


def failures(kind, name, unit, change=lambda examples: examples):
    """Return the share of samples on which a bound is too small, and the mean bound's share."""
    rng, risk, failed, shares = np.random.default_rng(0), risk_for(name, unit), 0, []
    for _ in range(SAMPLES):
        found, tables = KINDS[kind](risk, change(sample(risk, unit, rng)), rng)
        values = np.array([risk.in_units(bound.value) for bound in found])
        failed += (values < true_risks(name, unit, np.array(tables))).any()
        shares.append(found[0].value)
    return failed / SAMPLES, np.mean(shares)


@pytest.mark.parametrize(
    ("kind", "name", "unit"),
    [
        pytest.param(*pair, marks=() if pair[::2] == (HoldOut, "example") else pytest.mark.workflow)
        for pair in PAIRS
        if is_covered(*pair) and (pair[2] == "example" or pair[1] in WITH_GROUPS)
    ],
    ids=lambda value: getattr(value, "key", value),
)
def test_a_bound_fails_no_more_often_than_delta_and_says_something(kind, name, unit):
    failed, share = failures(kind, name, unit)
    assert failed <= stats.binom.isf(0.001, SAMPLES, DELTA) / SAMPLES
    assert share < 0.99  # A bound of 1 would pass the line above.


def test_it_would_notice_rows_that_are_counted_in_place_of_their_groups():
    failed, _ = failures(HoldOut, "error", "row", lambda examples: replace(examples, groups=None))
    assert failed > stats.binom.isf(0.001, SAMPLES, DELTA) / SAMPLES


def test_a_pair_that_no_theorem_covers_is_refused_from_the_settings_alone():
    facts = ModelFacts(outputs=3, parameters=12, multiplications=12)
    for kind, name, unit in PAIRS:
        try:
            kind().require(facts, DRAWS, risk_for(name, unit), unit != "example")
        except Refused:
            assert not is_covered(kind, name, unit), (kind, name, unit)
        else:
            assert is_covered(kind, name, unit), (kind, name, unit)
