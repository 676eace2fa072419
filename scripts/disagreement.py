"""Certify the trained network by how seldom a certified surrogate differs from it."""

from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec

from genbounds.certificates.deterministic import (
    CountClaim,
    counted_row,
    disagreement_row,
)
from genbounds.certificates.hold_out import blueprint_of
from genbounds.certificates.premises import repeat_cautions, with_cautions
from genbounds.certificates.ties import decisions
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.running import running
from genbounds.store.certificate import HoldOutFile
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.predictor import PredictorFile
from genbounds.store.rows import RowsFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, CountClaim) as job:
    network = (
        CheckpointFile(snakemake.input.checkpoint).load(job.part("model", ARCHITECTURES)).network
    )
    test, claimed = (
        DatasetFile(snakemake.input.dataset).test_set(),
        RowsFile(snakemake.input.surrogate),
    )
    predictor, own = (
        PredictorFile(snakemake.input.predictor),
        decisions(network.predictor()(test.x)),
    )
    surrogate = counted_row(predictor.counts(), msgspec.convert(claimed.settings(), CountClaim))
    row = disagreement_row(own, predictor.test_decisions(), surrogate, job.settings)
    cautions = []
    if snakemake.input.sample:
        seen = SampleFile(snakemake.input.sample).load(snakemake.input.dataset)
        job.warn(cautions := list(repeat_cautions(test.x, {"the training set": seen.x})))
    inherited = claimed.load()["certificates"][0]["note"]
    note = f"{inherited} {with_cautions('', cautions)}".strip()
    cells = replace(row, note=note, test_error=float((own != test.y).mean())).cells()
    files = {"estimate": job.planned.inputs["checkpoint"], "claim": job.planned.path}
    HoldOutFile(snakemake.output.rows).save(
        {"certificates": [{**cells, **files}]}, blueprint_of(network), job.origin()
    )
