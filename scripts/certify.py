"""Apply the theorem. A new δ or theorem reruns only this."""

from typing import TYPE_CHECKING

from genbounds.certificates.pac_bayes.rows import certificate_rows, curve_rows, diverged_row
from genbounds.certificates.pac_bayes.settings import CertifySettings
from genbounds.certificates.premises import with_cautions
from genbounds.pipeline.running import running
from genbounds.store.posterior import PosteriorFile, ScoresFile
from genbounds.store.rows import CautionsFile, RowsFile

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
    cautions = CautionsFile(snakemake.input.premises).load() if snakemake.input.premises else []
    job.warn(cautions)
    files = {role: job.planned.inputs[role] for role in ("posterior", "estimate")}
    cells = [
        {
            **row.cells(),
            **files,
            "claim": job.planned.path,
            "note": with_cautions(row.note, cautions),
        }
        for row in rows
    ]
    RowsFile(snakemake.output.rows).save(
        {"certificates": cells, "posterior_curves": curve}, job.origin()
    )
