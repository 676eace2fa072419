"""Find a network that few bytes describe, and count its errors."""

from genbounds.methods.code_length.method import CodeLength
from genbounds.pipeline.running import NoSettings, running
from genbounds.pipeline.steps import fit_and_score, task_of

with running(NoSettings) as job:
    fit_and_score(job, CodeLength.restored(job.planned.settings), task_of(job))
