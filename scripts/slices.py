"""Find the predicted class on planes through pairs of training points and of test points."""

from genbounds.measures.s_prime import SliceSettings, boundary_slices
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.slices import SlicesFile

with running(SliceSettings) as job:
    checkpoint = CheckpointFile(job.file("checkpoint")).load(job.part("model", ARCHITECTURES))
    sample = SampleFile(job.file("sample")).load(job.file_if_any("dataset"))
    test = DatasetFile(job.file("dataset")).test_set()
    slices = boundary_slices(checkpoint, sample, test, job.settings, job.device)
    SlicesFile(job.output).save(slices, job.origin())
