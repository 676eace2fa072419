"""Draw networks from the Gibbs posterior around Entropy-SGLD's weights."""

from genbounds.certificates.private.gibbs import sample_gibbs
from genbounds.certificates.private.settings import GibbsSettings
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.gibbs import GibbsFile

with running(GibbsSettings) as job:
    checkpoint = CheckpointFile(job.file("checkpoint")).load(job.part("model", ARCHITECTURES))
    sample = SampleFile(job.file("sample")).load(job.file_if_any("dataset"))
    test = DatasetFile(job.file("dataset")).test_set()
    run = sample_gibbs(checkpoint, sample, test, job.settings, job.runtime)
    GibbsFile(job.output).save(run, job.origin())
