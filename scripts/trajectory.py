"""Score a run's snapshots and its final weights."""

from typing import TYPE_CHECKING

from genbounds.measures.two_solutions import trajectory_rows
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.rows import RowsFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, NoSettings) as job:
    checkpoint = CheckpointFile(snakemake.input.checkpoint).load(job.part("model", ARCHITECTURES))
    sample = SampleFile(snakemake.input.sample).load(snakemake.input.dataset)
    test = DatasetFile(snakemake.input.dataset).test_set()
    rows = trajectory_rows(checkpoint, sample, test, job.device)
    RowsFile(snakemake.output.rows).save({"trajectory": rows}, job.origin())
