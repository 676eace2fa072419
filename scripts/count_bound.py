"""Apply the theorem to a predictor's picks or bits. A new δ or grid reruns only this."""

from typing import TYPE_CHECKING

from genbounds.certificates.deterministic import CountClaim, counted_row
from genbounds.pipeline.concluding import cells_of, checked_for
from genbounds.pipeline.running import running
from genbounds.store.predictor import PredictorFile
from genbounds.store.rows import RowsFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, CountClaim) as job:
    counts, checked = PredictorFile(snakemake.input.predictor).counts(), checked_for(job)
    row = counted_row(counts, job.settings, len(checked.repeated))
    cells = cells_of(job, [row], checked, 0, estimate="predictor")
    RowsFile(snakemake.output.rows).save({"certificates": cells}, job.origin())
