"""The mathematics of a certificate. "Fault n" marks the guard against a known way to get it wrong;
docs/certificates.md lists them."""

import math

import mpmath
import numpy as np
import pytest
import torch
from scipy import stats

from genbounds.core.errors import GenboundsError
from genbounds.certificates.pac_bayes import theorems
from genbounds.certificates.binary_kl import kl_inverse
from genbounds.certificates.pac_bayes.certificate import Claim, Estimate, certificate_row, hold_out_row
from genbounds.certificates.pac_bayes.gaussian import (
    Gaussian,
    best_prior,
    grid_indices,
    grid_nats,
    grid_variance,
    kl_divergence,
)

mpmath.mp.dps = 60


def exact_kl(q, p):
    q, p = mpmath.mpf(q), mpmath.mpf(p)
    return sum(a * mpmath.log(a / b) for a, b in ((q, p), (1 - q, 1 - p)) if a)


def exact_inverse(q, budget):
    low, high = mpmath.mpf(q), mpmath.mpf(1)
    for _ in range(150):
        middle = (low + high) / 2
        low, high = (low, middle) if middle == 1 or exact_kl(q, middle) > budget else (middle, high)
    return low


@pytest.mark.parametrize("q", [0, 5e-324, 1e-300, 1e-9, 0.028, 0.5, 0.999, 1 - 1e-16, 1])
@pytest.mark.parametrize("budget", [1e-30, 1e-12, 1e-5, 0.1, 3, 50, 1e6, math.inf])
def test_fault_3_the_inverse_is_rounded_up_and_tight_at_the_edges(q, budget):
    exact = exact_inverse(q, budget)
    assert exact <= kl_inverse(q, budget) <= min(1, exact + 1e-12)


def test_fault_3_the_inverse_is_never_too_small():
    rng = np.random.default_rng(0)
    for q, budget in zip(rng.beta(0.2, 0.2, 1000), 10 ** rng.uniform(-14, 1, 1000), strict=True):
        p = kl_inverse(q, budget)
        assert p == 1 or exact_kl(q, p) >= budget
        assert q <= p <= min(kl_inverse(q, 2 * budget), q + math.sqrt(budget / 2) + 1e-12)


@pytest.mark.parametrize(("q", "budget"), [(1.7, 0.1), (-0.1, 0.1), (math.nan, 1), (0.1, math.nan)])
def test_fault_6_an_unbounded_loss_cannot_enter_the_binary_kl(q, budget):
    with pytest.raises(GenboundsError):
        kl_inverse(q, budget)


def gaussians(size=50, j=300):
    rng = np.random.default_rng(0)
    centre = {"weight": rng.normal(0, 0.1, size).astype(np.float32)}
    mean = {"weight": centre["weight"] + rng.normal(0, 0.03, size).astype(np.float32)}
    variance = {"weight": (grid_variance(j) * rng.uniform(0.5, 1, size)).astype(np.float32)}
    return Gaussian(mean, variance), Gaussian(centre, {"weight": np.array(grid_variance(j))})


def test_faults_4_and_9_the_kl_is_torchs_in_float64():
    posterior, prior = gaussians(size=1_000_000)
    q, p = (
        torch.distributions.Normal(
            torch.tensor(g.mean["weight"]).double(),
            torch.tensor(g.variance["weight"]).double() ** 0.5,
        )
        for g in (posterior, prior)
    )
    expected = torch.distributions.kl_divergence(q, p).sum().item()
    assert expected <= kl_divergence(posterior, prior) <= expected * (1 + 1e-10)


def test_the_published_one_layer_certificate_follows_from_its_published_parts():
    # Dziugaite and Roy, Table 1. Its 0.028 includes the Monte Carlo term; j hardly matters.
    nats = 5144 + grid_nats([500]) + math.log(1 / 0.025)
    assert theorems.dziugaite_roy(0.028, 55_000, nats) == pytest.approx(0.161, abs=0.002)


@pytest.mark.parametrize("theorem", theorems.THEOREMS)
@pytest.mark.parametrize(("method", "draws"), [("per_example", 4000), ("whole_network", 4)])
def test_faults_2_and_7_every_share_of_delta_is_counted(theorem, method, draws):
    posterior, prior = gaussians()
    estimate, claim = Estimate(method, 1000, 4, 200), Claim(0.02, 0.005, [theorem], candidates=7)
    row = certificate_row(posterior, prior, False, estimate, claim, 2)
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
    arguments = (*gaussians(), False, Estimate("per_example", 1000, 4, 200))
    alone = certificate_row(*arguments, Claim(), 2)
    chosen = certificate_row(*arguments, Claim(theorems=["mcallester", "maurer"]), 2)
    assert chosen["theorem"] == "maurer"
    assert chosen["union_nats"] == pytest.approx(alone["union_nats"] + math.log(2))
    assert chosen["certificate"] > alone["certificate"]


def test_fault_7_the_prior_comes_from_a_grid_whose_shares_sum_to_one():
    assert sum(math.exp(-grid_nats([j])) for j in range(1, 100_000)) == pytest.approx(1, abs=1e-5)
    posterior, prior = gaussians(size=5000)

    def cost(j):
        candidate = Gaussian(prior.mean, {"weight": np.array(grid_variance(j))})
        return kl_divergence(posterior, candidate) + grid_nats([j])

    chosen = grid_indices(best_prior(posterior, prior.mean, False), False)
    assert chosen == [min(range(1, 600), key=cost)]
    for variance in (0.005, grid_variance(0)):
        with pytest.raises(GenboundsError, match="not on the declared grid"):
            grid_indices(Gaussian(prior.mean, {"weight": np.array(variance)}), False)


def test_the_hold_out_bound_is_no_smaller_than_the_exact_binomial_one():
    bound = hold_out_row(0.02, 1000, Claim(), 2)["certificate"]
    assert (
        stats.beta.ppf(1 - 0.035, 21, 980)
        < bound
        <= exact_inverse(0.02, -math.log(0.035) / 1000) + 1e-9
    )


@pytest.mark.parametrize("theorem", theorems.THEOREMS)
def test_violations_are_no_more_frequent_than_delta(theorem):
    """Inputs are one of 40 unit vectors, with labels flipped a fifth of the time. Weight i is
    N(μᵢ, s), so the true risk is the mean of 0.8·Φ(−μᵢ/√s) + 0.2·Φ(μᵢ/√s)."""
    rng, n, trials, claim = np.random.default_rng(0), 200, 300, Claim(0.05, 0.05, [theorem])
    violations = optimistic = 0
    for _ in range(trials):
        inputs, signs = rng.integers(40, size=n), np.where(rng.random(n) < 0.2, -1, 1)
        mean = 0.4 * np.sign(np.bincount(inputs, signs, 40))  # fitted to this sample
        posterior = Gaussian({"w": mean}, {"w": np.full(40, 0.04)})
        prior = best_prior(posterior, {"w": np.zeros(40)}, False)
        errors = int((rng.normal(mean[inputs], 0.2, (5, n)) * signs <= 0).sum())
        row = certificate_row(
            posterior, prior, False, Estimate("per_example", n, 5, errors), claim, 2
        )
        risk = (0.2 + 0.6 * stats.norm.cdf(-mean / 0.2)).mean()
        violations += row["certificate"] < risk
        optimistic += row["mc_error"] < risk
        assert row["certificate"] < 0.9
    assert violations <= 0.1 * trials
    assert optimistic > 0.8 * trials  # the training error alone would be violated
