"""Apply the theorem to a predictor's picks or bits. A new δ or grid reruns only this."""

from dataclasses import replace
from typing import TYPE_CHECKING

from genbounds.certificates.deterministic import CountClaim, counted_row
from genbounds.certificates.premises import with_cautions
from genbounds.pipeline.running import running
from genbounds.store.predictor import PredictorFile
from genbounds.store.rows import CautionsFile, RowsFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, CountClaim) as job:
    row = counted_row(PredictorFile(snakemake.input.predictor).counts(), job.settings)
    cautions = CautionsFile(snakemake.input.premises).load() if snakemake.input.premises else []
    job.warn(cautions)
    cells = replace(row, note=with_cautions(row.note, cautions)).cells()
    files = {"estimate": job.planned.inputs["predictor"], "claim": job.planned.path}
    RowsFile(snakemake.output.rows).save({"certificates": [{**cells, **files}]}, job.origin())
