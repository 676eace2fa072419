"""What a study trains, and where and how a config runs."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from genbounds.pipeline.settings.base import Count, Distinct, Seed, Settings, problem
from genbounds.pipeline.settings.data import Data
from genbounds.pipeline.settings.model import Model
from genbounds.pipeline.settings.train import Sgd, Train


class Experiment(Settings):
    """A study without its sweep and its analyses."""

    description: str = ""
    """Plain text for the page."""
    data: Data
    """A data set, by `name`."""
    model: Model
    """A model, by `name`."""
    train: Train = Sgd()
    """See below."""
    sizes: Annotated[list[Count], Field(min_length=1), Distinct]
    """The training-set sizes m."""
    seeds: Annotated[list[Seed], Field(min_length=1), Distinct] = Field([0])
    """A seed gives one initialisation, and a separately drawn training set for each size."""

    @model_validator(mode="after")
    def _fitting_optimizer(self) -> Self:
        if self.model.closed_form != (self.train.optimizer == "one_step"):
            remedy = "one_step" if self.model.closed_form else "sgd or adam"
            raise problem(f"the model {self.model.name} needs {remedy}.", "train.optimizer")
        return self


class Options(Settings):
    """Where and how to run. None of these changes a result's address in the cache."""

    results_dir: Annotated[str, Field(min_length=1)] = "results"
    """Where all output goes, relative to the working folder."""
    data_dir: str | None = None
    """Holds `mnist/` and `fashion-mnist/`. By default `$GENBOUNDS_DATA_DIR`,
    or else `~/.cache/genbounds`."""
    mirrors: dict[Literal["mnist", "fashion-mnist"], list[str]] = Field({})
    """For a data set, base URLs that replace the built-in ones. `[]` forbids downloads."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes a GPU, if there is one, for the jobs that gain from it."""
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 60.0
    """A long job saves its state at the first end of an epoch after this long."""

    @field_validator("results_dir")
    @classmethod
    def _no_wildcards(cls, folder: str) -> str:
        if "{" in folder or "}" in folder:
            raise problem("Snakemake reads braces as wildcards. Choose a path without them.")
        return folder
