"""Score one network under growing noise on its weights."""

from typing import TYPE_CHECKING

from genbounds.measures.flatness import FlatnessSettings, flatness_rows
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import SampleFile
from genbounds.store.rows import RowsFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, FlatnessSettings) as job:
    checkpoint = CheckpointFile(snakemake.input.checkpoint).load(job.part("model", ARCHITECTURES))
    sample = SampleFile(snakemake.input.sample).load(snakemake.input.dataset)
    rows = flatness_rows(checkpoint, sample, job.settings, job.device)
    RowsFile(snakemake.output.rows).save({"flatness": rows}, job.origin())
