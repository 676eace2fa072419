"""Compare two networks from one initialisation, and score the line between them."""

from genbounds.measures.two_solutions import interpolation_rows, two_solutions_row
from genbounds.pipeline import stored
from genbounds.pipeline.running import NoSettings, running

with running(NoSettings) as job:
    first, other = stored.checkpoint(job), stored.checkpoint(job, "other")
    pair = two_solutions_row(first, other)
    pair["other_checkpoint"] = job.planned.inputs["other"]
    splits, points = (stored.sample(job), stored.test_set(job)), job.planned.settings["points"]
    line = interpolation_rows(first, other, *splits, points, job.device)
    stored.save_rows(job, {"two_solutions": [pair], "interpolation": line})
