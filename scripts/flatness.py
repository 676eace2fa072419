"""Score one network under growing noise on its weights."""

from genbounds.measures.flatness import FlatnessSettings, flatness_rows
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import SampleFile
from genbounds.store.rows import RowsFile

with running(FlatnessSettings) as job:
    checkpoint = CheckpointFile(job.file("checkpoint")).load(job.part("model", ARCHITECTURES))
    sample = SampleFile(job.file("sample")).load(job.file_if_any("dataset"))
    rows = flatness_rows(checkpoint, sample, job.settings, job.device)
    RowsFile(job.output).save({"flatness": rows}, job.origin())
