"""Draw networks from the Gibbs posterior around Entropy-SGLD's weights."""

from dataclasses import replace

from genbounds.methods.private_pac_bayes.method import PrivatePacBayes, PrivateTraining
from genbounds.pipeline.running import NoSettings, running
from genbounds.pipeline.steps import store, task_of
from genbounds.store.checkpoint import CheckpointFile

with running(NoSettings) as job:
    settings, file = job.planned.settings, CheckpointFile(job.file("checkpoint"))
    training = PrivateTraining(
        deviation=settings["chain"]["deviation"],
        batch_size=settings["batch_size"],
        passes=settings["epoch"] or file.attribute("epochs"),
        drop_activation=settings.get("see_through", False),
    )
    task = task_of(job, auxiliary=training)
    if task.network and settings["epoch"] and not task.diverged:
        task = replace(task, network=task.network.with_weights(file.weights_after(training.passes)))
    store(job, PrivatePacBayes.restored(settings, settings["chain"]).fit(task, job.runtime))
