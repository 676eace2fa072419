"""Apply the theorem. A new δ or theorem reruns only this."""

from genbounds.certificates.pac_bayes.rows import certificate_rows, curve_rows, diverged_row
from genbounds.certificates.pac_bayes.settings import CertifySettings
from genbounds.pipeline.concluding import cells_of, checked_for
from genbounds.pipeline.running import running
from genbounds.store.posterior import PosteriorFile, ScoresFile
from genbounds.store.rows import RowsFile

with running(CertifySettings) as job:
    file, checked = PosteriorFile(job.file("posterior")), checked_for(job)
    claim, classes = job.settings.claim, job.settings.classes
    if posterior := file.load():
        scores = ScoresFile(job.file("estimate")).load()
        rows = certificate_rows(posterior, scores, claim, classes, len(checked.repeated))
    else:
        rows = [diverged_row(file.seen(), claim, classes)]
    cells = cells_of(job, rows, checked, file.seen(), posterior="posterior", estimate="estimate")
    stands = cells[0]["rigorous"]
    curve = curve_rows(posterior, rows[0], len(checked.repeated)) if posterior and stands else []
    RowsFile(job.output).save({"certificates": cells, "posterior_curves": curve}, job.origin())
