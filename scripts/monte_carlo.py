"""Estimate the stochastic network's error, on the scored examples and on the test set."""

from genbounds.methods.pac_bayes.method import PacBayes
from genbounds.pipeline.running import NoSettings, running
from genbounds.pipeline.steps import store, stored_fit, task_of

with running(NoSettings) as job:
    method = PacBayes.restored(job.planned.settings)
    store(job, method.score(stored_fit(job, method, "posterior"), task_of(job), job.runtime))
