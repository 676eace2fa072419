"""The hold-out bound of each trained network."""

from genbounds.certificates.hold_out import HoldOutClaim
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.analyses.certificates import CERTIFICATES, CERTIFICATES_FIGURE
from genbounds.pipeline.analyses.premises import premises
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.pipeline.settings.base import Count, OpenShare


class HoldOut(Analysis):
    """A certificate for the trained network itself, from its errors on the test set, in
    `certificates.csv`. It holds only if the test set chose nothing."""

    key = "hold_out"
    at_snapshots = True
    tables = (CERTIFICATES,)
    figures = (CERTIFICATES_FIGURE,)

    delta: OpenShare = 0.035
    """The failure probability."""
    candidates: Count = 1
    """To quote the best of several rows, give their number. Each then pays for the choice."""

    def jobs(self, run: Run) -> list[Job]:
        run.require_covered_model("analyses.hold_out")
        claim = HoldOutClaim(self.delta, self.candidates, run.size.classes, run.facts.is_random)
        inputs = {"checkpoint": run.checkpoint, "dataset": run.dataset}
        inputs |= premises(run, None, run.checkpoint)
        return [
            run.add("hold_out", claim, inputs, run.scoring_cost(run.size.test_size), [run.model])
        ]
