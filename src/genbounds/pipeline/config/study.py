"""A study, and the config that holds the studies."""

from typing import Annotated, Any

from pydantic import Field

from genbounds.pipeline.analyses.registry import Analyses
from genbounds.pipeline.settings.study import Experiment, Options


class Study(Experiment):
    """One network is trained for each size, seed, case and combination of swept values."""

    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field({})
    """Values for any setting of data, model, train or analyses, by dotted name: a full grid."""
    cases: dict[str, dict[str, Any]] = Field({})
    """Named sets of such settings, for variants that are no grid. They fill the column `case`."""
    analyses: Analyses = Field(default_factory=Analyses)
    """What to evaluate on the trained networks. `{}` takes an analysis's defaults."""


class Config(Options):
    """A genbounds config."""

    studies: dict[str, Study] = Field({})
    """The studies, by name. Without this key, those of the default config run."""
