"""Certify the trained network by how seldom a certified surrogate differs from it."""

from dataclasses import replace

import msgspec

from genbounds.certificates.deterministic import CountClaim, counted_row, disagreement_row
from genbounds.certificates.hold_out import blueprint_of, logits_of
from genbounds.certificates.premises import WITHHELD
from genbounds.certificates.ties import decisions
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.networks.own import OwnModel
from genbounds.pipeline.concluding import cells_of, checked_for
from genbounds.pipeline.running import running
from genbounds.store.certificate import HoldOutFile
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import DatasetFile
from genbounds.store.predictor import PredictorFile
from genbounds.store.rows import RowsFile

with running(CountClaim) as job:
    architecture, checked = job.part("model", ARCHITECTURES), checked_for(job)
    network = CheckpointFile(job.file("checkpoint")).load(architecture).network
    test = DatasetFile(job.file("dataset")).test_set()
    own = decisions(logits_of(network, test.x, isinstance(architecture, OwnModel)))

    predictor, claimed = (
        PredictorFile(job.file("predictor")),
        RowsFile(job.file("surrogate")),
    )
    (stated,), claim = (
        claimed.load()["certificates"],
        msgspec.convert(claimed.settings(), CountClaim),
    )
    surrogate = counted_row(predictor.counts(), claim, stated["repeated"])
    if not stated["rigorous"]:
        inherited = f"Its surrogate has no certificate. {stated['note'].removeprefix(WITHHELD)}"
        checked = replace(checked, objections=[*checked.objections, inherited])

    other = predictor.test_decisions()
    row = disagreement_row(own, other, surrogate, job.settings, len(checked.repeated))
    row = replace(row, test_error=float((own != test.y).mean()))
    cells = cells_of(job, [row], checked, None, estimate="checkpoint")
    HoldOutFile(job.output).save({"certificates": cells}, blueprint_of(network), job.origin())
