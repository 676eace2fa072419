"""Certify the trained network by how seldom a certified surrogate differs from it."""

from genbounds.certificates.method import Counts
from genbounds.methods.disagreement.method import Disagreement, Surrogate
from genbounds.pipeline.running import NoSettings, running
from genbounds.pipeline.steps import conclude
from genbounds.store.hdf5 import Stored
from genbounds.store.rows import RowsFile

with running(NoSettings) as job:
    (row,) = RowsFile(job.file("surrogate")).load()["certificates"]
    counts = Counts.read(Stored(job.file("predictor")))
    answers = counts.test_decisions if counts.test_outputs is None else counts.test_outputs
    assert answers is not None
    surrogate = Surrogate(row, answers)
    conclude(job, Disagreement.restored(job.planned.settings), auxiliary=surrogate)
