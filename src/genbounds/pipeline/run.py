"""The jobs of one run: one variant of a study, at one size and one seed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from genbounds.core.arrays import image_shape
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.usercode import UserObject
from genbounds.data import public
from genbounds.data.dataset import MAX_NUMBERS, DatasetSettings
from genbounds.data.sampling import SampleSettings
from genbounds.networks import own
from genbounds.networks.layers import Layer, multiplications, parameter_count
from genbounds.networks.network import Architecture, InitialisationSettings
from genbounds.pipeline import costs
from genbounds.pipeline.files import Contents
from genbounds.pipeline.jobs import Cost, Job
from genbounds.pipeline.keys import hashed_form
from genbounds.pipeline.logic import ANY_KIND
from genbounds.pipeline.planner import DataSize, Planner
from genbounds.pipeline.settings.base import Settings
from genbounds.pipeline.settings.data import Images, Pooled, Synthetic, UserFile
from genbounds.pipeline.settings.dotted import Variety
from genbounds.pipeline.settings.front_end import FrontEndSettings
from genbounds.pipeline.settings.messages import ConfigError
from genbounds.pipeline.settings.model import Mlp, OwnModel
from genbounds.pipeline.settings.study import Experiment
from genbounds.training.recipe import TrainingSettings
from genbounds.training.train import training_path

MAX_PARAMETERS = 250_000_000
GUESSED_PARAMETERS = 2_000_000  # for resources, where counting would need torch

Kind = TypeVar("Kind")


class Part(NamedTuple):
    """The data, front end, model or bound that a job gets beside its settings."""

    role: str
    settings: dict[str, Any]
    """In their hashed form."""
    files: Contents | None = None


@dataclass(frozen=True)
class RunContext:
    """What the runs of one variant share."""

    study_name: str
    study: Experiment
    analyses: Sequence[Settings]
    swept: Mapping[str, Any]
    """The cells of its swept settings."""
    variety: Variety


class Run:
    """Plans data, training and measurement at once; analyses add their jobs through ``add``."""

    def __init__(self, planner: Planner, context: RunContext, m: int, seed: int) -> None:
        self._planner, self.context = planner, context
        self.study, self.m, self.seed = context.study, m, seed
        self.columns = {"m": m, "seed": seed, **context.swept}
        cells = ", ".join(f"{column}={value}" for column, value in self.columns.items())
        self._label = f"{context.study_name} ({cells})"
        self.layers: list[Layer] | None = None
        """Where planning knows them, as it does not for a user's own model."""
        self.uncovered = ""
        """Why the model is no ReLU chain, where planning knows that."""

        self.data, self.dataset, self.size = self._plan_dataset()
        if isinstance(self.study.model, Mlp) and self.study.model.front_end:
            self.dataset, self.size = self._plan_features(self.study.model.front_end)
        self.model = self._plan_model()
        cost = costs.sampling(2 * self._parameters)
        self.initial = self.add("initialise", InitialisationSettings(seed), {}, cost, [self.model])
        self._check_size()
        self.sample, self.checkpoint = self.training(draw=0)
        cost = self.scoring_cost(m + self.size.test_size)
        self.measured = self.add("measure", None, self.trained_and_data, cost, [self.model])

    # For analyses

    def add(
        self,
        stage: str,
        settings: object,
        inputs: Mapping[str, Job],
        cost: Cost | None = None,
        parts: Sequence[Part] = (),
    ) -> Job:
        """``settings`` is the dataclass that the stage's script asks for, or None."""
        form = {part.role: part.settings for part in parts}
        if settings is not None:
            form |= hashed_form(settings)
        kind = parts[0].settings["name"] if parts else ANY_KIND
        files = {part.role: part.files for part in parts if part.files}
        return self._planner.add(stage, self._label, form, inputs, cost, kind=kind, files=files)

    def training(self, draw: int, first: int | None = None) -> tuple[Job, Job]:
        """A training set and the network trained on it. Each ``draw`` is an independent set.

        With ``first``, the network sees only that many examples of the set.
        """
        which = SampleSettings(self.m, self.seed, draw, self.size.pool_size, not self.independent)
        inputs = {"initial": self.initial}
        if self.size.pool_size is None:
            sample = self.add("sample", which, {}, self.sampling_cost(self.m), [self.data])
        else:
            sample = self.add("sample", which, {})
            inputs["dataset"] = self.dataset
        train = self.study.train
        with self._about("train"):
            train.check_length(first or self.m)
        recipe = train.recipe(first or self.m)
        if self.study.model.closed_form:
            cost = self.sampling_cost(self.m)
        else:
            tuned = training_path(self.architecture, recipe, "cpu") != "reference"
            epochs = min(train.epoch_limit(), train.stop.epochs or costs.USUAL_EPOCHS)
            cost = self.training_cost(train.batch_size, epochs, tuned)
        settings = TrainingSettings(recipe, train.stop_rule(), self.seed, first)
        return sample, self.add("train", settings, inputs | {"sample": sample}, cost, [self.model])

    @property
    def training_data(self) -> dict[str, Job]:
        """The inputs that hold the training set, and no synthetic test set."""
        if self.size.pool_size is None:
            return {"sample": self.sample}
        return {"sample": self.sample, "dataset": self.dataset}

    @property
    def trained_and_data(self) -> dict[str, Job]:
        """The inputs that hold the trained network, its training set and the test set."""
        return {"checkpoint": self.checkpoint, "sample": self.sample, "dataset": self.dataset}

    @property
    def independent(self) -> bool:
        """Whether the training examples are independent draws from the data's distribution."""
        return not (isinstance(self.study.data, Pooled) and self.study.data.replacement)

    def analysis(self, kind: type[Kind]) -> Kind | None:
        """The settings of another analysis of this run."""
        return next((found for found in self.context.analyses if isinstance(found, kind)), None)

    def own_code(self, key: str, written: str) -> tuple[UserObject, Contents]:
        """What ``file.py:name`` names, and the files that it consists of."""
        file, _, name = written.rpartition(":")
        with self._about(key):
            path, contents = self._planner.user_file(file, name)
        return UserObject(path, name), contents

    def refusal(self, key: str, message: str) -> ConfigError:
        return ConfigError(self.context.study_name, key, message)

    def require_independent(self, key: str) -> None:
        if not self.independent:
            message = "examples drawn with replacement are not independent, as the theorems need."
            raise self.refusal(key, f"{message} Remove data.replacement.")

    def sampling_cost(self, rows: int) -> Cost:
        return costs.sampling(rows * self.size.inputs)

    def scoring_cost(self, rows: int) -> Cost:
        return costs.scoring(self._multiplications, rows, self._data_numbers())

    def training_cost(self, batch_size: int, epochs: int, tuned: bool = False) -> Cost:
        numbers = self._data_numbers()
        return costs.training(self._multiplications, self.m, numbers, batch_size, epochs, tuned)

    def with_basis(self, cost: Cost) -> Cost:
        """Plus that of rotating the training set to other axes."""
        return costs.with_basis(cost, self.m, self.size.inputs)

    # The steps before training

    @contextmanager
    def _about(self, key: str) -> Iterator[None]:
        try:
            yield
        except GenboundsError as error:
            raise self.refusal(key, str(error)) from error

    def _data_numbers(self) -> int:
        return ((self.size.pool_size or 0) + self.m + self.size.test_size) * self.size.inputs

    def _plan_dataset(self) -> tuple[Part, Job, DataSize]:
        match data := self.study.data:
            case Synthetic():
                distribution = data.distribution(self.m)
                part = Part("data", hashed_form(distribution))
                cost = costs.sampling(data.test_size * distribution.inputs)
                job = self.add("dataset", DatasetSettings(data.test_size), {}, cost, [part])
                return part, job, DataSize((distribution.inputs,), 2, data.test_size)
            case Images():
                part = Part("data", hashed_form(data.source()))
                name = hashed_form(public.FetchSettings(data.name))
                fetched = self._planner.add("fetch", data.name, name, {}, Cost(10))
                job = self.add("dataset", None, {"fetched": fetched}, parts=[part])
                counts = (2 if data.binary else 10, public.TEST_SIZE, public.TRAIN_SIZE)
                return part, job, DataSize(public.SHAPE, *counts)
            case UserFile():
                with self._about("data.path"):
                    path, contents = self._planner.user_file(data.path)
                    part = Part("data", hashed_form(data.source(path)), contents)
                    cost = costs.sampling(Path(path).stat().st_size)
                    job = self.add("dataset", None, {}, cost, [part])
                    return part, job, self._planner.size_of_file(data.source(path), job.key)

    def _image_side(self, key: str) -> int:
        if self.size.pool_size is None:
            message = f"it is for images, and {self.study.data.name} has none. Use a plain mlp."
            raise self.refusal(key, message)
        with self._about(key):
            return image_shape(self.size.shape)[-1]

    def _plan_features(self, settings: FrontEndSettings) -> tuple[Job, DataSize]:
        """From here on, the features are the data set."""
        front_end, side = settings.front_end(), self._image_side("model.front_end")
        if front_end.cells > side:
            message = f"the images have {side} pixels a side. Use at most as many cells."
            raise self.refusal("model.front_end.cells", message)
        images = (self.size.pool_size or 0) + self.size.test_size
        if images * front_end.size > MAX_NUMBERS:
            raise self.refusal(
                "model.front_end",
                f"{front_end.size:,} features for each of {images:,} images are over the limit "
                f"of {MAX_NUMBERS:,} numbers. Use fewer cells or orientations.",
            )
        cost = costs.features(images, front_end.maps * self.size.inputs, front_end.size)
        part = Part("front_end", hashed_form(front_end))
        job = self.add("features", None, {"dataset": self.dataset}, cost, [part])
        return job, self.size._replace(shape=(front_end.size,))

    def _outputs(self) -> int:
        model, classes = self.study.model, self.size.classes
        if not model.closed_form and self.study.train.loss != "logistic":
            return classes
        if classes != 2:
            key, what = ("model", model.name) if model.closed_form else ("train.loss", "logistic")
            message = f"{what} is for two classes, and the data has {classes}."
            raise self.refusal(key, f"{message} Choose another, or use binary data.")
        return 1

    def _plan_model(self) -> Part:
        model, inputs, outputs = self.study.model, self.size.inputs, self._outputs()
        self._parameters = self._multiplications = GUESSED_PARAMETERS
        if isinstance(model, OwnModel):
            code, contents = self.own_code("model.name", model.name)
            self.architecture: Architecture = own.OwnModel(
                code.path, code.object, inputs=inputs, outputs=outputs, args=model.args
            )
            return Part("model", hashed_form(self.architecture), contents)
        if model.takes_images:
            self._image_side("model")
        self.architecture = model.architecture(inputs, outputs)
        with self._about("model"):
            try:
                self.layers = self.architecture.layers()
                self._parameters = parameter_count(self.layers)
                self._multiplications = multiplications(self.layers)
            except NotCovered as reason:
                self.uncovered = str(reason)
        if self._parameters > MAX_PARAMETERS:
            message = f"{self._parameters:,} parameters are over the limit of {MAX_PARAMETERS:,}."
            raise self.refusal("model.hidden", f"{message} Use narrower or fewer layers.")
        return Part("model", hashed_form(self.architecture))

    def _check_size(self) -> None:
        pool = self.size.pool_size
        if pool is not None and self.m > pool and self.independent:
            raise self.refusal(
                "sizes",
                f"{self.m:,} is more than the {pool:,} training examples that there are. Use a "
                "smaller size, or set data.replacement.",
            )
        for key, rows in (("sizes", self.m), ("data.test_size", self.size.test_size)):
            if rows * self.size.inputs > MAX_NUMBERS:
                raise self.refusal(
                    key,
                    f"{rows:,} examples of {self.size.inputs:,} numbers are over the limit of "
                    f"{MAX_NUMBERS:,} numbers. Use fewer examples or dimensions.",
                )
