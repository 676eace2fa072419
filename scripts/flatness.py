"""Score one network under growing noise on its weights."""

from genbounds.measures.flatness import flatness_rows
from genbounds.pipeline import stored
from genbounds.pipeline.running import NoSettings, running

with running(NoSettings) as job:
    settings = job.planned.settings
    scored = stored.sample(job).take(slice(settings["examples"]))
    noise, draws, seed = settings["noise"], settings["draws"], settings["seed"]
    rows = flatness_rows(stored.checkpoint(job), scored, noise, draws, seed, job.device)
    stored.save_rows(job, {"flatness": rows})
