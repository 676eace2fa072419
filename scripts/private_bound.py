"""Estimate both bounds for a differentially private prior."""

from genbounds.methods.private_pac_bayes.method import PrivatePacBayes, PrivateTraining
from genbounds.pipeline.running import NoSettings, running
from genbounds.pipeline.steps import conclude

with running(NoSettings) as job:
    settings = job.planned.settings
    training = PrivateTraining(epsilon=settings["epsilon"], m=settings["m"])
    conclude(job, PrivatePacBayes.restored(settings), auxiliary=training)
