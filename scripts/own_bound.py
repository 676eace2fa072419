"""Evaluate a user's own bound on one run's weights."""

from functools import cache, partial
from typing import TYPE_CHECKING

from genbounds.core.usercode import UserObject
from genbounds.measures.bounds import BoundSettings
from genbounds.measures.own import own_bound_rows
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import SampleFile
from genbounds.store.measurement import MeasurementFile
from genbounds.store.rows import RowsFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, BoundSettings) as job:
    checkpoint = CheckpointFile(snakemake.input.checkpoint).load(job.part("model", ARCHITECTURES))
    measurement = MeasurementFile(snakemake.input.measured).load()
    sample = cache(partial(SampleFile(snakemake.input.sample).load, snakemake.input.dataset))
    rows = own_bound_rows(
        job.part_as("bound", UserObject), checkpoint, sample, measurement, job.settings
    )
    RowsFile(snakemake.output.rows).save({"bounds": rows}, job.origin())
