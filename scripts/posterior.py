"""Fit a PAC-Bayes posterior, from the trained weights and on examples that its prior never saw."""

from genbounds.methods.pac_bayes.method import PacBayes
from genbounds.pipeline.running import NoSettings, running
from genbounds.pipeline.steps import store, task_of

with running(NoSettings) as job:
    method = PacBayes.restored(job.planned.settings["schedule"])
    task = method.visible_to_fit(task_of(job, trained="start"))
    store(job, method.fit(task, job.runtime))
