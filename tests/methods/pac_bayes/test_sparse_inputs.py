import shutil

import numpy as np
import pytest
from library_support import posterior_of, sparse_problem

from genbounds.core.runtime import Runtime
from genbounds.methods.pac_bayes import chain_fitter, sparse_inputs
from genbounds.networks.network import Checkpoint
from genbounds.store.resume import ResumeFile


@pytest.fixture(autouse=True)
def on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(chain_fitter, "MAX_THREADS_TO_SKIP_ZEROS", np.inf)


def fitted(resume=None, **options):
    network, sample = sparse_problem(**options)
    checkpoint = Checkpoint(network, network.architecture.initial_weights(7))
    runtime = Runtime(resume=resume) if resume else Runtime()
    return vars(posterior_of(checkpoint, sample, runtime, epochs=2, batch_size=64).posterior)


def assert_near(first, second):
    for kind in ("mean", "variance"):
        for name, array in second[kind].items():
            assert np.linalg.norm(first[kind][name] - array) < 1e-4 * np.linalg.norm(array)


@pytest.mark.parametrize("options", [{}, {"bias": False, "outputs": 1}, {"hidden": (130, 9)}])
def test_skipping_zeros_fits_the_same_posterior(options, monkeypatch):
    calls, product = [], sparse_inputs.product
    monkeypatch.setattr(sparse_inputs, "product", lambda *both: calls.append(1) or product(*both))
    skipping = fitted(**options)
    assert calls
    monkeypatch.setattr(chain_fitter, "MAX_THREADS_TO_SKIP_ZEROS", 0)
    assert_near(skipping, fitted(**options))


def test_it_resumes_bit_for_bit_and_the_plain_route_resumes_it_too(tmp_path, monkeypatch):
    save = ResumeFile.save_if_due

    def save_and_die(self, state):
        save(self, state)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(ResumeFile, "save_if_due", save_and_die)
        fitted(resume=ResumeFile(tmp_path / "state", 0))
    assert ResumeFile(tmp_path / "state", 0).load()
    shutil.copy(tmp_path / "state", tmp_path / "copy")
    calm = fitted()
    np.testing.assert_equal(fitted(resume=ResumeFile(tmp_path / "state", 0)), calm)
    monkeypatch.setattr(chain_fitter, "MAX_THREADS_TO_SKIP_ZEROS", 0)
    assert_near(fitted(resume=ResumeFile(tmp_path / "copy", 0)), calm)
