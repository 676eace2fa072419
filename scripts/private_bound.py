"""Estimate both bounds for a differentially private prior."""

from genbounds.certificates.premises import Checked
from genbounds.certificates.private.bounds import private_rows
from genbounds.certificates.private.settings import PrivateClaim
from genbounds.pipeline.concluding import cells_of
from genbounds.pipeline.running import running
from genbounds.store.gibbs import GibbsFile
from genbounds.store.rows import RowsFile

with running(PrivateClaim) as job:
    rows = private_rows(GibbsFile(job.file("gibbs")).load(), job.settings)
    cells = cells_of(job, rows, Checked(), 0, estimate="gibbs")
    RowsFile(job.output).save({"certificates": cells}, job.origin())
