"""Learn from picked examples alone, and keep the round that compresses the sample best."""

from dataclasses import replace

from genbounds.core.usercode import UserObject
from genbounds.methods.pick_to_learn.kernel import KernelLearner
from genbounds.methods.pick_to_learn.method import PickToLearn
from genbounds.methods.pick_to_learn.network import network_learner
from genbounds.methods.pick_to_learn.picking import Learner
from genbounds.pipeline.running import NoSettings, running
from genbounds.pipeline.steps import fit_and_score, task_of

with running(NoSettings) as job:
    settings = job.planned.settings
    task = task_of(job, seed=settings["rule"]["seed"])
    learner: Learner
    if task.initial:
        optimizer = job.part_as("optimizer", UserObject) if job.has("optimizer") else None
        learner = network_learner(settings, task.initial, optimizer)
    else:
        learner = KernelLearner(settings["classes"], **settings["kernel"], scale=task.risk.scale)
    fit_and_score(job, PickToLearn.restored(settings["rule"]), replace(task, auxiliary=learner))
