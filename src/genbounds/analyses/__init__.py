"""What can be evaluated on trained networks: for each analysis, its settings and its jobs."""

from typing import Any

from pydantic import field_validator

from genbounds.analyses.base import Analysis
from genbounds.analyses.flatness import Flatness
from genbounds.analyses.margin_bounds import MarginBounds
from genbounds.analyses.margin_distribution import MarginDistribution
from genbounds.analyses.pac_bayes import PacBayes
from genbounds.analyses.private_pac_bayes import PrivatePacBayes
from genbounds.analyses.s_prime import SPrime
from genbounds.analyses.scorecard import Scorecard
from genbounds.analyses.trajectory import Trajectory
from genbounds.analyses.two_solutions import TwoSolutions
from genbounds.config.base import Settings


class Analyses(Settings):
    margin_bounds: MarginBounds | None = None
    margin_distribution: MarginDistribution | None = None
    s_prime: SPrime | None = None
    two_solutions: TwoSolutions | None = None
    flatness: Flatness | None = None
    trajectory: Trajectory | None = None
    pac_bayes: PacBayes | None = None
    private_pac_bayes: PrivatePacBayes | None = None
    scorecard: Scorecard | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _named_means_on(cls, given: Any) -> Any:
        return {} if given is None else given

    def chosen(self) -> dict[str, Analysis]:
        return {name: analysis for name, analysis in self if analysis is not None}
