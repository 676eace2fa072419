import math

import numpy as np
import pytest
from library_support import Interrupting, noisy_halves
from scipy.stats import binom
from sklearn.kernel_ridge import KernelRidge

from genbounds.core.arrays import Examples
from genbounds.core.margins import margins
from genbounds.core.runtime import Runtime
from genbounds.methods.pick_to_learn import picking
from genbounds.methods.pick_to_learn.kernel import KernelLearner
from genbounds.methods.pick_to_learn.method import PickToLearn
from genbounds.methods.pick_to_learn.network import NetworkLearner
from genbounds.methods.pick_to_learn.search import pick
from genbounds.networks.cnn import Cnn
from genbounds.networks.network import Network
from genbounds.task.task import Task
from genbounds.task.units import Units
from genbounds.training.recipe import Recipe

KERNEL = (2, 0.5, 0.1)


def test_the_kernel_learner_is_ridge_regression_however_the_picks_arrive():
    examples, learner = noisy_halves(60, 0.2, 0), KernelLearner(*KERNEL)
    for count in (7, 8, 40):
        predictor = learner.learn(examples.take(slice(count)))
    plain = KernelRidge(alpha=0.1, kernel="rbf", gamma=1 / (2 * 0.5**2))
    plain.fit(examples.x[:40].astype(float), np.eye(2)[examples.y[:40]])
    assert predictor(examples.x) == pytest.approx(plain.predict(examples.x.astype(float)))


class Tags:
    def __init__(self, tags):
        self.permutation = lambda n: tags
        self.random = np.zeros  # The error needs no thresholds.


@pytest.mark.parametrize("order", ["worst", "nearest", "random"])
@pytest.mark.parametrize("margin", [0, 0.3])
def test_the_compression_is_preferent(order, margin, monkeypatch):
    """Any part of the sample that holds the compression gives the same one."""
    examples, rng = noisy_halves(300, 0.1, 1), np.random.default_rng(0)
    rule, tags = (
        PickToLearn(order=order, margin=margin, first=2, growth=0.3, stops=(25,)),
        rng.permutation(300),
    )

    def compression(rows):
        monkeypatch.setattr(picking, "stream", lambda *_: Tags(tags[rows]))
        part, learner = examples.take(rows), KernelLearner(2, None, 0.01)
        *_, last = picking.rounds(learner, lambda f: f(part.x), part, rule, 0)
        wrong = np.flatnonzero(margins(last.predictor(part.x), part.y) <= 0)
        assert len(last.picks) + last.errors == len(np.union1d(last.picks, wrong))
        return rows[last.picks].tolist(), sorted(rows[np.union1d(last.picks, wrong)])

    picks, kept = compression(np.arange(300))
    assert len(picks) == 25 < len(kept)
    for share in (0, 0.3, 0.8):
        rows = np.union1d(kept, np.flatnonzero(rng.random(300) < share))
        assert compression(rng.permutation(rows)) == (picks, kept)


def test_only_a_declared_stop_is_certified_and_the_shares_of_all_rounds_sum_to_one():
    rule = PickToLearn(order="random", growth=0.5, stops=(20, 60))
    picked = pick(rule, KernelLearner(*KERNEL), noisy_halves(500, 0.2, 0))
    assert picked.curve[:, 0].tolist() == [10, 15, 22, 33, 49, 60]
    assert len(picked.picks) in (22, 60)
    assert rule.round_nats(picked.number) == math.log(2)
    assert sum(math.exp(-PickToLearn().round_nats(t)) for t in range(999)) == pytest.approx(0.999)


@pytest.mark.parametrize(("noise", "order"), [(0, "worst"), (0.15, "worst"), (0.15, "nearest")])
def test_certificates_hold_at_their_rate_where_the_true_error_is_known(noise, order):
    grid, rule = (
        noisy_halves(4000, 0, 10**6),
        PickToLearn(order=order, first=1, growth=0.5, stops=(8, 18), delta=0.2),
    )
    slack = []
    for seed in range(200):
        task = Task(train=noisy_halves(150, noise, seed), auxiliary=KernelLearner(*KERNEL))
        picked = rule.fit(task, Runtime())
        score = rule.score(picked, task, Runtime())
        (bound,) = rule.bound(picked, score, Units.of(task.risk, task.train))
        wrong = (margins(picked.predictor(grid.x), grid.y) <= 0).mean()
        true_error = noise + (1 - 2 * noise) * wrong
        slack.append(bound.value - true_error)
    assert sum(np.array(slack) < 0) <= binom.isf(1e-3, 200, 0.2)
    assert np.median(slack) < 0.2


def test_a_tie_that_holds_for_many_inputs_is_no_right_answer():
    """Picks with one input and both labels give scores that differ by rounding alone."""
    for seed in range(40):
        x, y = noisy_halves(600, 0.05, seed, 1)
        sample = Examples((x > 0).astype(np.float32), y)
        picked = pick(PickToLearn(max_picks=30), KernelLearner(2, None, 0.01), sample)
        assert sum(picked.curve[picked.number]) > 12
        assert margins(picked.predictor(np.array([[0.0], [1.0]])), np.arange(2)).min() > 1e-6


def test_an_interrupted_network_goes_on_to_the_same_weights():
    model = Cnn(inputs=4, outputs=2, channels=(3,), kernel=1)
    initial = Network(model, model.initial_weights(0))

    def picked(runtime):
        learner = NetworkLearner(initial, Recipe("adam", "softmax_ce", 0.03, batch_size=8), 2, 0)
        rule, sample = PickToLearn(growth=0.4, max_picks=50), noisy_halves(300, 0.05, 0, 4)
        return pick(rule, learner, sample, 0, runtime).entries().arrays

    whole, resumed = picked(Runtime()), Interrupting(2).run(lambda k: picked(Runtime("cpu", k)))
    np.testing.assert_equal(resumed, whole)
