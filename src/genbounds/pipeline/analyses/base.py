"""What the planner and the report ask of an analysis."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from genbounds.core.settings import Settings
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run
from genbounds.report.declarations import Figure, Route, Table


class Routed(NamedTuple):
    job: Job
    route: Route


class Analysis(Settings):
    """Its fields are its keys in a config, and its docstrings make the config reference."""

    key: ClassVar[str] = ""
    """This is its name under ``analyses``."""
    tables: ClassVar[Sequence[Table]]
    figures: ClassVar[Sequence[Figure]] = ()

    at_snapshots: ClassVar[bool] = False
    """If so, the analysis ``over_time`` repeats it at each snapshot."""

    takes_targets: ClassVar[bool] = False
    """Otherwise it is defined only for classes, and a regression refuses it."""

    streams: ClassVar[bool] = False
    """Otherwise it holds all examples in memory, and data that is too large for that refuses it."""

    shapes_tables: ClassVar[bool] = False
    """If so, its derived tables get its settings, in ``StudyFacts.chosen``."""

    def jobs(self, run: Run) -> Sequence[Job | Routed]:
        """Plan the jobs whose rows go into its tables, or raise ``run.refusal(...)``."""
        raise NotImplementedError

    def tables_for(self, run: Run) -> Sequence[Table]:
        return self.tables

    def figures_for(self, run: Run) -> Sequence[Figure]:
        """Choose the figures for which this run has something to show."""
        return self.figures

    def figure_jobs(self, run: Run) -> Sequence[Job]:
        """Plan the jobs whose arrays its figures draw."""
        return ()
