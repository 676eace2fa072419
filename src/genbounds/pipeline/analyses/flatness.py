"""Plan the measurement of the training error under noise on the weights."""

from typing import Annotated

from pydantic import Field

from genbounds.core.settings import Count, Positive
from genbounds.measures.flatness import FlatnessRow
from genbounds.pipeline.analyses.base import Analysis
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.report.declarations import Figure, Table, columns_of


class Flatness(Analysis):
    """The training error under Gaussian noise on every parameter, in `flatness.csv`."""

    key = "flatness"
    tables = (Table("flatness", columns_of(FlatnessRow), position=70),)
    figures = (Figure("flatness", "Flatness", position=170, drawn_in="noise"),)

    noise: Annotated[list[Positive], Field(min_length=1)] = Field(
        [0.001, 0.003, 0.01, 0.02, 0.03, 0.05, 0.1, 0.3]
    )
    """The standard deviations of the noise."""
    draws: Count = 8
    """How many networks are drawn at each standard deviation."""
    examples: Count = 4096
    """How many training examples each network is scored on, at most."""

    def jobs(self, run: Run) -> list[Job]:
        if not run.facts.parameters:
            message = "this model has no weights to perturb. Remove it."
            raise run.refusal("analyses.flatness", message)
        settings = self.model_dump() | {"noise": sorted(set(self.noise)), "seed": run.seed}
        cost = run.scoring_cost(len(self.noise) * self.draws * min(self.examples, run.m))
        inputs = run.training_data | {"checkpoint": run.checkpoint}
        return [run.add("flatness", settings, inputs, cost, [run.model])]
