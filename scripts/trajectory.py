"""Score a run's snapshots and its final weights."""

from genbounds.measures.paths import trajectory_rows
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.rows import RowsFile

with running(NoSettings) as job:
    checkpoint = CheckpointFile(job.file("checkpoint")).load(job.part("model", ARCHITECTURES))
    sample = SampleFile(job.file("sample")).load(job.file_if_any("dataset"))
    test = DatasetFile(job.file("dataset")).test_set()
    rows = trajectory_rows(checkpoint, sample, test, job.device)
    RowsFile(job.output).save({"trajectory": rows}, job.origin())
