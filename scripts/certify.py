"""Apply the theorem. A new δ or theorem reruns only this."""

from typing import TYPE_CHECKING

from genbounds.certificates.pac_bayes.rows import certificate_rows, curve_rows, diverged_row
from genbounds.certificates.pac_bayes.settings import CertifySettings
from genbounds.pipeline.running import running
from genbounds.store.posterior import PosteriorFile, ScoresFile
from genbounds.store.rows import RowsFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, CertifySettings) as job:
    file, claim, classes = (
        PosteriorFile(snakemake.input.posterior),
        job.settings.claim,
        job.settings.classes,
    )
    if posterior := file.load():
        scores = ScoresFile(snakemake.input.estimate).load()
        rows = certificate_rows(posterior, scores, claim, classes)
        curve = curve_rows(posterior, rows[0])
    else:
        rows, curve = [diverged_row(file.seen(), claim, classes)], []
    cells = [{**row.cells(), **job.planned.inputs, "claim": job.planned.path} for row in rows]
    RowsFile(snakemake.output.rows).save(
        {"certificates": cells, "posterior_curves": curve}, job.origin()
    )
