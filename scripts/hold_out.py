"""Bound a trained network's error by its errors on the test set."""

from typing import TYPE_CHECKING

from genbounds.certificates.hold_out import (
    HoldOutClaim,
    blueprint_of,
    diverged_row,
    logits_of,
    predictor_row,
)
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.networks.own import OwnModel
from genbounds.pipeline.concluding import cells_of, checked_for
from genbounds.pipeline.running import running
from genbounds.store.certificate import HoldOutFile
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import DatasetFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, HoldOutClaim) as job:
    checkpoint = CheckpointFile(snakemake.input.checkpoint).load(job.part("model", ARCHITECTURES))
    network, checked = checkpoint.network, checked_for(job)
    if checkpoint.diverged:
        row = diverged_row(job.settings)
    else:
        test = DatasetFile(snakemake.input.dataset).test_set()
        logits = logits_of(network, test.x, isinstance(network.architecture, OwnModel), job.device)
        row = predictor_row(logits, test.y, job.settings, checked.repeated)
    cells = cells_of(job, [row], checked, None, estimate="checkpoint")
    HoldOutFile(snakemake.output.rows).save(
        {"certificates": cells}, blueprint_of(network), job.origin()
    )
