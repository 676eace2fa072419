"""Bound a trained network's error by its errors on the test set."""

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

with running(HoldOutClaim) as job:
    checkpoint = CheckpointFile(job.file("checkpoint")).load(job.part("model", ARCHITECTURES))
    network, checked = checkpoint.network, checked_for(job)
    if checkpoint.diverged:
        row = diverged_row(job.settings)
    else:
        test = DatasetFile(job.file("dataset")).test_set()
        logits = logits_of(network, test.x, isinstance(network.architecture, OwnModel), job.device)
        row = predictor_row(logits, test.y, job.settings, checked.repeated)
    cells = cells_of(job, [row], checked, None, estimate="checkpoint")
    HoldOutFile(job.output).save({"certificates": cells}, blueprint_of(network), job.origin())
