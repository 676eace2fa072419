import numpy as np
import pytest
from library_support import posterior_of, posterior_problem

from genbounds.certificates.binary_kl import kl_inverse
from genbounds.core.arrays import Examples
from genbounds.core.runtime import NoResume, Runtime
from genbounds.methods.pac_bayes.gaussian import kl_divergence
from genbounds.methods.pac_bayes.monte_carlo import estimate_error
from genbounds.networks.closed_form import Linear
from genbounds.networks.network import Checkpoint, Network
from genbounds.store.resume import ResumeFile


def bound(checkpoint, examples, **settings):
    posterior = posterior_of(checkpoint, examples, **settings)
    error = estimate_error(posterior.network, examples, draws=20_000).error
    kl = kl_divergence(posterior.network.weights, posterior.prior)
    return kl_inverse(error, kl / len(examples.y))


@pytest.mark.parametrize("objective", ["kl", "sqrt", "linear"])
def test_each_objective_learns_a_good_posterior(objective):
    assert bound(*posterior_problem(n=2000), objective=objective, epochs=8) < 0.25


def test_principal_axes_tighten_the_bound_on_correlated_inputs():
    rng = np.random.default_rng(0)
    hidden = rng.standard_normal((2000, 3))
    x = (hidden + np.array([0, 6, 0])) @ rng.standard_normal((3, 60))
    x += 0.01 * rng.standard_normal((2000, 60))
    examples = Examples(x.astype(np.float32), (hidden[:, 0] > 0).astype(int))
    start, centre = {"weight": np.full((1, 60), 0.01)}, {"weight": np.zeros((1, 60))}
    checkpoint = Checkpoint(Network(Linear(inputs=60), start), centre)
    principal, plain = (
        bound(checkpoint, examples, epochs=15, axes=axes) for axes in ("principal", "weights")
    )
    assert principal < plain / 2


@pytest.mark.parametrize("axes", ["weights", "principal"])
def test_fitting_and_sampling_resume_bit_for_bit(tmp_path, monkeypatch, axes):
    checkpoint, examples = posterior_problem()

    def both(folder=None):
        fitting, sampling = (
            Runtime(resume=ResumeFile(folder / name, 0) if folder else NoResume()) for name in "ab"
        )
        fitted = posterior_of(checkpoint, examples, fitting, epochs=4, axes=axes).network
        return fitted.weights, estimate_error(fitted, examples, draws=1600, runtime=sampling)

    calm, save, saves = both(), ResumeFile.save_if_due, []

    def save_and_die(self, state):
        save(self, state)
        saves.append(self)
        if len(saves) in (2, 6):
            raise KeyboardInterrupt

    monkeypatch.setattr(ResumeFile, "save_if_due", save_and_die)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            both(tmp_path)
    posterior, estimate = both(tmp_path)
    assert (len(saves), estimate) == (8, calm[1])
    np.testing.assert_equal(vars(posterior), vars(calm[0]))
