"""Apply a method's theorem. A new δ, theorem or grid reruns only this."""

from genbounds.methods.table import METHODS
from genbounds.pipeline.running import NoSettings, running
from genbounds.pipeline.steps import conclude

with running(NoSettings) as job:
    settings = job.planned.settings
    conclude(job, METHODS[settings["kind"]].restored(settings))
