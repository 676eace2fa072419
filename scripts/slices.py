"""Find the predicted class on planes through pairs of training points and of test points."""

import numpy as np

from genbounds.measures.s_prime import boundary_slices
from genbounds.pipeline import stored
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.hdf5 import Stored

with running(NoSettings) as job:
    settings, splits = job.planned.settings, (stored.sample(job), stored.test_set(job))
    resolution, radii = settings["resolution"], np.array(settings["radii"])
    slices = boundary_slices(stored.checkpoint(job), *splits, resolution, radii, job.device)
    Stored(job.output).write(slices, {}, job.origin())
