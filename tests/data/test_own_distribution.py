"""A user's distribution and mirror, called as a job calls them."""

import textwrap

import numpy as np
import pytest

from genbounds.core.arrays import Examples
from genbounds.core.errors import GenboundsError
from genbounds.data.dataset import make_dataset
from genbounds.data.independence import tried
from genbounds.data.own_distribution import OwnDistribution
from genbounds.data.sampling import SampleSettings, draw_examples
from genbounds.data.synthetic import Hyperspheres
from genbounds.measures.mirror_test import mirror_differences
from genbounds.measures.s_prime import MIRROR_LEVEL, rotated

USUAL = "x, y = rng.normal(size=(count, 3)), rng.integers(3, size=count)\n"


@pytest.fixture
def distribution(tmp_path):
    def make(body, **settings):
        code = "import numpy as np\ndef draw(count, rng):\n" + textwrap.indent(body, "    ")
        (tmp_path / "mine.py").write_text(code)
        given = {"path": str(tmp_path / "mine.py"), "object": "draw"}
        return OwnDistribution(name="own", **given, **settings)

    return make


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("rng = np.random.default_rng(0)\n" + USUAL + "return x, y", "not independent"),
        (USUAL + "return x, np.arange(count) % 2", "mean of the labels"),
        (USUAL + "return x - x.mean(axis=0), y", "mean of feature 0"),
        (USUAL + "return x + rng.normal(size=3), y", "changes between calls"),
        ("rng = np.random.default_rng()\n" + USUAL + "return x, y", "for the same rng"),
        (USUAL + "return x", "two arrays"),
        (USUAL + "return x[1:], y[1:]", r"must be \(60, 3\)"),
        (USUAL + "return x, y - 1", "the label -1"),
        (USUAL + "return x, y / 2", "a risk with a range"),
        (USUAL + "return x * 1e60, y", "not finite"),
        (USUAL + "return x, y.astype(str)", "must return numbers"),
        ("return undefined", "mine.py, line 3: NameError"),
    ],
)
def test_a_function_that_draws_no_independent_examples_is_refused(distribution, body, words):
    with pytest.raises(GenboundsError, match=words):
        tried(distribution(body))


@pytest.mark.parametrize(
    "body",
    [
        USUAL + "return x, y",
        USUAL + "order = y.argsort()\nreturn x[order], y[order]",
        "return np.random.standard_cauchy((count, 3)), np.random.randint(3, size=count)",
        USUAL + "return (x > 2.5).tolist(), y[:, None].astype(float)",
    ],
)
def test_independent_draws_pass_in_any_order_and_from_any_generator(distribution, body):
    own = distribution(body)
    assert (tried(own).shape, tried(own).classes) == ((3,), 3)
    first, second = (draw_examples(own.planned(classes=3), SampleSettings(900, k)) for k in (0, 1))
    assert not np.array_equal(first.y, second.y)
    assert set(first.y[:100]) == {0, 1, 2}  # A split prior takes the first rows.


def test_a_class_that_the_trial_missed_names_the_key(distribution):
    with pytest.raises(GenboundsError, match=r"set data\.classes"):
        distribution(USUAL + "return x, y", classes=2).draw(50, np.random.default_rng(0))


def test_label_noise_can_spare_the_test_set():
    spheres = Hyperspheres(dim=3, label_noise=0.5)
    for is_clean, share in ((True, 0), (False, 0.25)):
        x, y = make_dataset(spheres, 4000, clean_test=is_clean).test
        assert ((np.linalg.norm(x, axis=1) > 1.1) != y).mean() == pytest.approx(share, abs=0.02)


SPHERES = Hyperspheres(dim=20)


def p_value(mirror, draw=SPHERES.draw, seed=0, rows=2000):
    rng = np.random.default_rng(seed)
    sample, test = draw(200, rng), draw(rows, rng)
    return mirror_differences(mirror, lambda x: x[:, :1], sample, test, rng)[0]


def test_a_right_mirror_passes_at_the_tests_level():
    found = [p_value(SPHERES.mirror, seed=seed, rows=300) for seed in range(40)]
    assert min(found) > MIRROR_LEVEL
    assert np.mean(np.array(found) < 0.2) <= 0.3


def test_a_rare_class_raises_no_false_alarm():
    def draw(count, rng):
        return Examples(rng.normal(size=(count, 20)), (rng.random(count) < 0.006).astype(int))

    assert min(p_value(lambda k: k, draw, seed, 1000) for seed in range(12)) > MIRROR_LEVEL


@pytest.mark.parametrize(
    "mirror",
    [
        lambda k: Examples(k.x, 1 - k.y),
        lambda k: Examples(1.01 * k.x, k.y),
        lambda k: Examples(np.abs(k.x), k.y),
        lambda k: Examples(k.x, 0 * k.y),
    ],
)
def test_a_wrong_mirror_is_found(mirror):
    assert p_value(mirror) < MIRROR_LEVEL


def test_a_wrong_mirror_that_keeps_every_marginal_is_found():
    def parity(count, rng):
        x = rng.normal(size=(count, 3))
        return Examples(x, (x.prod(axis=1) > 0).astype(int))

    assert p_value(lambda k: Examples(-k.x, k.y), parity) < MIRROR_LEVEL
    assert p_value(lambda k: Examples(-k.x, 1 - k.y), parity) > MIRROR_LEVEL


@pytest.mark.parametrize("shape", [(3, 8), (8, 3)])
def test_a_rotation_keeps_all_angles_and_prefers_no_direction(shape):
    rng = np.random.default_rng(0)
    x = rng.normal(size=shape)
    turned = np.array([rotated(x, rng) for _ in range(2000)])
    assert turned[0] @ turned[0].T == pytest.approx(x @ x.T, abs=1e-4)
    assert np.abs(turned.mean(axis=0)).max() < 0.15
