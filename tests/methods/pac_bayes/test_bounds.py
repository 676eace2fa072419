"""The rows of a PAC-Bayes certificate.

"Fault n" marks the guard against a known way to get a certificate wrong;
docs/development.md lists them.
"""

import math

import numpy as np
import pytest
from library_support import exact_inverse, gaussians
from scipy import stats

from genbounds.certificates.premises import Checked, concluded
from genbounds.core.arrays import NO_EXAMPLES
from genbounds.methods.pac_bayes import theorems
from genbounds.methods.pac_bayes.gaussian import Gaussian, best_prior
from genbounds.methods.pac_bayes.method import PacBayes
from genbounds.methods.pac_bayes.posterior import Estimate, Posterior, Scores, StochasticNetwork
from genbounds.task.risks import ERROR
from genbounds.task.units import Units


def certificate_row(gaussian, prior, estimate, method):
    """For two classes. A row needs the weights alone, and no layers."""
    posterior = Posterior(
        StochasticNetwork([], gaussian), prior, shared_variance=False, seen=0, curve={}
    )
    units, tested = Units(ERROR, np.arange(estimate.n) % 2), Units.of(ERROR, NO_EXAMPLES)
    bounds = method.bound(posterior, Scores(estimate), units)
    return concluded(bounds, Checked(), units, tested, units.baseline())[0]


@pytest.mark.parametrize("theorem", theorems.THEOREMS)
@pytest.mark.parametrize(("method", "draws"), [("per_example", 4000), ("whole_network", 4)])
def test_faults_2_and_7_every_share_of_delta_is_counted(theorem, method, draws):
    posterior, prior = gaussians()
    estimate, claimed = (
        Estimate(method, 1000, 4, 200),
        PacBayes(delta=0.02, delta_mc=0.005, theorem=theorem, candidates=7),
    )
    row = certificate_row(posterior, prior, estimate, claimed)
    union = math.log(7 * 300**2 * math.pi**2 / 6 * (64 if theorem == "catoni" else 1))
    q = float(exact_inverse(0.05, math.log(7 / 0.005) / draws))
    nats = row["kl"] + union + math.log(1 / 0.02)
    maurer = (nats + math.log(2 * 1000**0.5)) / 1000
    expected = {
        "maurer": exact_inverse(q, maurer),
        "dziugaite_roy": exact_inverse(q, (nats + math.log(1000)) / 999),
        "mcallester": min(1, q + math.sqrt(maurer / 2)),
        "catoni": exact_inverse(q, nats / 1000),  # the limit of a fine grid
    }[theorem]
    assert expected <= row["certificate"] <= expected + (1e-3 if theorem == "catoni" else 1e-9)
    assert (row["union_nats"], row["mc_draws"]) == (pytest.approx(union), draws)
    assert row["confidence"] == 0.975
    assert row["vacuous"] == (expected >= 0.5)


def test_fault_7_a_choice_of_theorem_is_paid_for():
    arguments = (*gaussians(), Estimate("per_example", 1000, 4, 200))
    alone = certificate_row(*arguments, PacBayes())
    chosen = certificate_row(*arguments, PacBayes(theorem=["mcallester", "maurer"]))
    assert chosen["theorem"] == "maurer"
    assert chosen["union_nats"] == pytest.approx(alone["union_nats"] + math.log(2))
    assert chosen["certificate"] > alone["certificate"]


@pytest.mark.parametrize("theorem", theorems.THEOREMS)
def test_violations_are_no_more_frequent_than_delta(theorem):
    """Inputs are one of 40 unit vectors, with labels flipped a fifth of the time. Weight i is
    N(μᵢ, s), so the true risk is the mean of 0.8·Φ(−μᵢ/√s) + 0.2·Φ(μᵢ/√s)."""
    rng, n, trials, claimed = (
        np.random.default_rng(0),
        200,
        300,
        PacBayes(delta=0.05, delta_mc=0.05, theorem=theorem),
    )
    violations = optimistic = 0
    for _ in range(trials):
        inputs, signs = rng.integers(40, size=n), np.where(rng.random(n) < 0.2, -1, 1)
        mean = 0.4 * np.sign(np.bincount(inputs, signs, 40))  # fitted to this sample
        posterior = Gaussian({"w": mean}, {"w": np.full(40, 0.04)})
        prior = best_prior(posterior, {"w": np.zeros(40)}, False)
        errors = int((rng.normal(mean[inputs], 0.2, (5, n)) * signs <= 0).sum())
        row = certificate_row(posterior, prior, Estimate("per_example", n, 5, errors), claimed)
        risk = (0.2 + 0.6 * stats.norm.cdf(-mean / 0.2)).mean()
        violations += row["certificate"] < risk
        optimistic += row["mc_error"] < risk
        assert row["certificate"] < 0.9
    assert violations <= 0.1 * trials
    assert optimistic > 0.8 * trials  # the training error alone would be violated
