"""Estimate the stochastic network's error on S′."""

from genbounds.methods.pac_bayes.method import PacBayes
from genbounds.methods.pac_bayes.monte_carlo import error_on_s_prime
from genbounds.methods.pac_bayes.posterior import Posterior
from genbounds.pipeline.running import NoSettings, running
from genbounds.pipeline.steps import store, stored_fit
from genbounds.store.examples import SampleFile
from genbounds.store.hdf5 import Entries

with running(NoSettings) as job:
    settings, found = job.planned.settings, {}
    if isinstance(fit := stored_fit(job, PacBayes.restored(), "posterior"), Posterior):
        mirrored, seed = SampleFile(job.file("s_prime")).load(), settings["seed"]
        found["error"] = error_on_s_prime(fit, mirrored, seed, settings["draws"], job.runtime)
    store(job, Entries({}, found))
