"""Certify the trained network by how seldom a certified surrogate differs from it."""

from genbounds.methods.disagreement.method import Disagreement, Surrogate
from genbounds.pipeline.running import NoSettings, running
from genbounds.pipeline.steps import conclude
from genbounds.store.hdf5 import Stored
from genbounds.store.rows import RowsFile

with running(NoSettings) as job:
    (row,) = RowsFile(job.file("surrogate")).load()["certificates"]
    surrogate = Surrogate(row, Stored(job.file("predictor")).array("test_decisions"))
    conclude(job, Disagreement.restored(job.planned.settings), auxiliary=surrogate)
