"""Evaluate one group of complexity measures on one network."""

from importlib import import_module
from typing import TYPE_CHECKING

from genbounds.measures.complexity.rows import MeasureSettings, measure_rows
from genbounds.measures.complexity.subject import subject_of
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import SampleFile
from genbounds.store.rows import RowsFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, MeasureSettings) as job:
    checkpoint = CheckpointFile(snakemake.input.checkpoint).load(job.part("model", ARCHITECTURES))
    sample = SampleFile(snakemake.input.sample).load(snakemake.input.dataset)
    # By name, so that a group's key holds its own code and no other group's.
    (group,) = map(import_module, job.planned.modules)
    rows = measure_rows(group.MEASURES, subject_of(checkpoint, sample, job.settings, job.device))
    RowsFile(snakemake.output.rows).save({"measures": rows}, job.origin())
