"""Grades for the bounds of a study. They follow from its tables, so there are no jobs."""

from typing import TYPE_CHECKING

from genbounds.analyses.base import Analysis

if TYPE_CHECKING:
    from genbounds.plan.jobs import Job
    from genbounds.plan.run import Run


class Scorecard(Analysis):
    """Grades every bound of the study in `scorecard.csv`. Give several `sizes`, and sweep
    `model.hidden` and `data.label_noise`."""

    tables = ("scorecard",)

    def jobs(self, run: "Run") -> list["Job"]:
        if not {"margin_bounds", "pac_bayes", "private_pac_bayes"} & set(
            run.study.analyses.chosen()
        ):
            message = "there is no bound to grade. Add margin_bounds or pac_bayes."
            raise run.refusal("analyses.scorecard", message)
        return []

    def figures(self, run: "Run") -> list[str]:
        return ["scorecard"]
