"""Bound a trained network's error by its errors on the test set."""

from dataclasses import replace
from typing import TYPE_CHECKING

from genbounds.certificates.hold_out import HoldOutClaim, blueprint_of, checkpoint_row
from genbounds.certificates.premises import repeat_cautions, with_cautions
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.certificate import HoldOutFile
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import DatasetFile, SampleFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, HoldOutClaim) as job:
    checkpoint = CheckpointFile(snakemake.input.checkpoint).load(job.part("model", ARCHITECTURES))
    test = DatasetFile(snakemake.input.dataset).test_set()
    row = checkpoint_row(checkpoint, test, job.settings, job.device)
    if snakemake.input.sample:
        seen = SampleFile(snakemake.input.sample).load(snakemake.input.dataset)
        job.warn(cautions := list(repeat_cautions(test.x, {"the training set": seen.x})))
        row = replace(row, note=with_cautions(row.note, cautions))
    cells = {**row.cells(), "estimate": job.planned.inputs["checkpoint"], "claim": job.planned.path}
    HoldOutFile(snakemake.output.rows).save(
        {"certificates": [cells]}, blueprint_of(checkpoint.network), job.origin()
    )
