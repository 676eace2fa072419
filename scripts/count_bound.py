"""Apply the theorem to a predictor's picks or bits. A new δ or grid reruns only this."""

from genbounds.certificates.deterministic import CountClaim, counted_row
from genbounds.pipeline.concluding import cells_of, checked_for
from genbounds.pipeline.running import running
from genbounds.store.predictor import PredictorFile
from genbounds.store.rows import RowsFile

with running(CountClaim) as job:
    counts, checked = PredictorFile(job.file("predictor")).counts(), checked_for(job)
    row = counted_row(counts, job.settings, len(checked.repeated))
    cells = cells_of(job, [row], checked, 0, estimate="predictor")
    RowsFile(job.output).save({"certificates": cells}, job.origin())
