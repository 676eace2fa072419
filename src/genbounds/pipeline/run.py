"""The jobs of one run: one variant of a study, at one size and one seed."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from genbounds.core.arrays import Shape
from genbounds.core.lazy import MAX_NUMBERS, MAX_STREAMED, fits
from genbounds.core.settings import Settings
from genbounds.data.dataset import MAX_BYTES, Pooled
from genbounds.data.own_distribution import OwnDistribution
from genbounds.data.public import DeformedMnist
from genbounds.data.sampling import GivenRows, SampleSettings
from genbounds.data.user_file import UserFile
from genbounds.networks.network import InitialisationSettings, Snapshot
from genbounds.networks.settings import Trainable
from genbounds.pipeline import costs
from genbounds.pipeline.data_jobs import images_of, plan_data, plan_source
from genbounds.pipeline.file_jobs import PlannedData
from genbounds.pipeline.job_maker import JobMaker, Part
from genbounds.pipeline.jobs import Cost, Job
from genbounds.pipeline.keys import hashed_form
from genbounds.pipeline.model_jobs import plan_model, weights_part
from genbounds.pipeline.planner import Planner
from genbounds.pipeline.risk_jobs import plan_risk
from genbounds.pipeline.settings.dotted import VariantCounter
from genbounds.pipeline.settings.manifest import Entry
from genbounds.pipeline.settings.model import OwnModel
from genbounds.pipeline.settings.study import Experiment
from genbounds.pipeline.settings.train import OwnOptimizer
from genbounds.report.declarations import Route
from genbounds.training.recipe import Recipe, StopRule, TrainingSettings
from genbounds.training.train import training_path

GUESSED_MULTIPLICATIONS = 2_000_000  # Resources assume so many where none can be counted.

Kind = TypeVar("Kind")


@dataclass(frozen=True)
class RunContext:
    """The runs of one variant share these."""

    study_name: str
    study: Experiment
    analyses: Sequence[Settings]
    swept: Mapping[str, Any]
    """These are the cells of its swept settings."""
    variants: VariantCounter


class Run(JobMaker):
    """It plans data, training and measurement at once; analyses add their jobs through ``add``."""

    def __init__(
        self, planner: Planner, context: RunContext, m: int, seed: int, entry: Entry | None = None
    ) -> None:
        """With an ``entry`` of a manifest, the network was trained elsewhere."""
        self.context, self.study, self.m, self.seed = context, context.study, m, seed
        self.columns, self.entry = {"m": m, "seed": seed, **context.swept}, entry
        cells = ", ".join(f"{column}={value}" for column, value in self.columns.items())
        super().__init__(planner, context.study_name, f"{context.study_name} ({cells})")

        self.data, self.dataset, self.size, _ = plan_data(self, self.study, m)
        planned = plan_model(self, self.study, self.size, self._input_shape())
        self.model, self.architecture, self.facts = planned
        if self.is_streamed:  # The fast routes for chains hold all their inputs.
            self.facts = replace(self.facts, is_chain=False)
        self.risk, self.risk_parts = plan_risk(self, self.study, self.size, self.facts.outputs)
        self._multiplications = self.facts.multiplications or GUESSED_MULTIPLICATIONS
        self._check_size()
        self._snapshot: float | None = None
        self.sample, self.checkpoint = self._importing(entry) if entry else self.training(draw=0)
        self.measured = self._measuring()

    # For analyses

    @property
    def snapshots(self) -> list[float]:
        """The weights were kept after these epochs, besides the last."""
        return sorted(self.entry.earlier if self.entry else self.study.train.snapshot_epochs())

    def at_snapshot(self, epoch: float) -> "Run":
        """Return the same run, as if each of its trainings had ended there."""
        run = copy.copy(self)
        run._snapshot, run.label = epoch, f"{self.label[:-1]}, epoch={epoch})"
        if self.entry:
            run.checkpoint = run._importing(replace(self.entry, final=self.entry.earlier[epoch]))[1]
        else:
            run.checkpoint = run.training(draw=0)[1]
        run.measured = run._measuring()
        return run

    def route(
        self, into: dict[str, str], epoch: float | None, measures: list[str] | None = None
    ) -> Route:
        """Send rows to the tables over time. A stored network from elsewhere knows no epoch."""
        return Route(into, epoch, measures, self.entry.epoch if self.entry else None)

    def training(
        self, draw: int, first: int | None = None, length: int | None = None
    ) -> tuple[Job, Job]:
        """Plan a training set and the training on it. Each ``draw`` is an independent set.

        With ``first``, the network sees only that many examples of the set. With ``length``, it
        trains for that many epochs, whatever the study's rule for stopping is.
        """
        model, train = self.study.model, self.study.train
        which = SampleSettings(self.m, self.seed, draw, self.size.pool_size, self._replacement)
        inputs, parts = {"initial": self.initial}, [self.model, *self.optimizer_parts()]
        if self.size.pool_size is None:
            sample = self.add("sample", which, {}, self.sampling_cost(self.m), [self.data])
        else:
            sample = self.add("sample", which, {})
            inputs["dataset"] = self.dataset
        recipe = self.recipe(first or self.m)
        if model.closed_form:
            cost = self.sampling_cost(self.m)
        else:
            paths = (training_path(self.architecture, recipe, device) for device in ("cpu", "cuda"))
            tuned, graphed = (path != "reference" for path in paths)
            step = costs.Step(costs.TRAINING_LAUNCHES * self.facts.arrays, 1, tuned, graphed)
            epochs = length or min(train.epoch_limit(), train.stop.epochs or costs.USUAL_EPOCHS)
            cost = self.training_cost(train.batch_size, epochs, step)
        rule = StopRule(length, epochs=length) if length else train.stop_rule()
        settings = TrainingSettings(recipe, rule, self.seed, first)
        trained = self.add("train", settings, inputs | {"sample": sample}, cost, parts)
        if self._snapshot is None:
            return sample, trained
        cost = costs.sampling(4 * self.facts.parameters)
        return sample, self.add(
            "snapshot", Snapshot(int(self._snapshot)), {"checkpoint": trained}, cost
        )

    @property
    def initial(self) -> Job:
        """Training starts here. A checkpoint that lists no initial weights gets the seed's."""
        if self.entry and self.entry.initial:
            return self._initial(
                0, weights_part(self, self.study, "checkpoints", self.entry.initial)
            )
        model, start = self.study.model, None
        if isinstance(model, Trainable) and model.weights:
            start = weights_part(self, self.study, "model.weights", model.weights)
        return self._initial(self.seed, start)

    def optimizer_parts(self) -> list[Part]:
        if not isinstance(train := self.study.train, OwnOptimizer):
            return []
        code, contents = self.own_code("train.optimizer", train.optimizer)
        return [Part("optimizer", hashed_form(code), contents)]

    def recipe(self, m: int) -> Recipe:
        train, activation = self.study.train, self.facts.output_activation
        with self.about("train"):
            train.check_length(m)
        image = images_of(self, self.size, "train.augment") if train.augment else None
        # A squared loss suits an output activation, and a softmax ignores a log_softmax before it.
        harmless = train.loss == "squared" or (
            activation == "log_softmax" and train.loss in ("softmax_ce", "bounded_ce")
        )
        see_through = bool(activation) and not harmless
        return replace(train.recipe(m), image=image, see_through=see_through, scale=self.risk.scale)

    @property
    def training_data(self) -> dict[str, Job]:
        """The inputs that hold the training set, and no synthetic test set."""
        if self.size.pool_size is None:
            return {"sample": self.sample}
        return {"sample": self.sample, "dataset": self.dataset}

    @property
    def source(self) -> PlannedData:
        """The data set before any front end."""
        return plan_source(self, self.study, self.m, self.study.takes_images)

    @property
    def examples(self) -> dict[str, Job]:
        """The inputs that hold the training set and the test set."""
        return {"sample": self.sample, "dataset": self.dataset}

    @property
    def trained_and_data(self) -> dict[str, Job]:
        """The inputs that hold the trained network, its training set and the test set."""
        return {"checkpoint": self.checkpoint} | self.examples

    @property
    def independent(self) -> bool:
        """Whether the training examples are independent draws from the data's distribution."""
        return not (self._replacement or self._is_deformed)

    @property
    def is_streamed(self) -> bool:
        """Whether the training set or the test set is too large to be held in memory."""
        rows = self.rows(max(self.m, self.size.test_size))
        return not (self._is_deformed or fits((rows, self.size.inputs)))

    @property
    def is_grouped(self) -> bool:
        return getattr(self.study.data, "groups", None) is not None or self.study.tokens == "next"

    def rows(self, draws: float) -> int:
        """Count the rows of so many draws, which with groups is an estimate."""
        return round(draws * self.size.rows_per_draw)

    @property
    def loss(self) -> str:
        """This is the loss of training, or the usual one for a network from elsewhere."""
        if not (self.entry or self.study.model.closed_form):
            return self.study.train.loss
        return "logistic" if self.facts.outputs == 1 else "softmax_ce"

    def analysis(self, kind: type[Kind]) -> Kind | None:
        """Return the settings of another analysis of this run."""
        return next((found for found in self.context.analyses if isinstance(found, kind)), None)

    def require_own_training(self, key: str) -> None:
        if self.entry:
            message = "it needs training that genbounds does, and this study has checkpoints."
            raise self.refusal(key, f"{message} Remove it.")

    def require_independent(self, key: str) -> None:
        if self._is_deformed:
            message = "deformed copies of an image are not independent, as the theorems need."
            raise self.refusal(key, f"{message} Use mnist.")
        if not self.independent:
            message = "examples drawn with replacement are not independent, as the theorems need."
            raise self.refusal(key, f"{message} Remove data.replacement.")

    def sampling_cost(self, rows: int) -> Cost:
        return costs.sampling(rows * self.size.inputs)

    def scoring_cost(self, rows: int) -> Cost:
        return costs.scoring(self._multiplications, self.rows(rows), self._data_numbers())

    def training_cost(self, batch_size: int, epochs: int, step: costs.Step | None = None) -> Cost:
        numbers = self._data_numbers()
        step = step or costs.Step(costs.TRAINING_LAUNCHES * self.facts.arrays)
        rows = self.rows(self.m)
        return costs.training(self._multiplications, rows, numbers, batch_size, epochs, step)

    def with_basis(self, cost: Cost) -> Cost:
        """Add the cost of rotating the training set to other axes."""
        return costs.with_basis(cost, self.rows(self.m), self.size.inputs)

    # The steps before training

    @property
    def _replacement(self) -> bool:
        return isinstance(self.study.data, Pooled) and self.study.data.replacement

    @property
    def _is_deformed(self) -> bool:
        return isinstance(self.study.data, DeformedMnist)

    def _measuring(self) -> Job:
        cost = self.scoring_cost(self.m + self.size.test_size)
        parts = [self.model, *(() if self.risk.has_classes else self.risk_parts)]
        lists_rows = {"lists_rows": True} if self.entry and self.entry.rows else None
        return self.add("measure", lists_rows, self.trained_and_data, cost, parts)

    def _data_numbers(self) -> int:
        if self._is_deformed:
            return (self.m // 4 + 4 * self.size.test_size) * self.size.inputs  # They stay bytes.
        parts = (self.size.pool_size or 0, self.m, self.size.test_size)
        numbers = [self.rows(draws) * self.size.inputs for draws in parts]
        return sum(count if count <= MAX_NUMBERS else MAX_NUMBERS // 4 for count in numbers)

    def _input_shape(self) -> Shape | None:
        model, data = self.study.model, self.study.data
        if not model.takes_images:
            return None
        if not isinstance(model, OwnModel):
            channels, height, width = shape = images_of(self, self.size, "model")
            return None if channels == 1 and height == width else shape
        is_given = isinstance(data, OwnDistribution) or (isinstance(data, UserFile) and data.shape)
        return self.size.shape if is_given else images_of(self, self.size, "model.input")

    def _initial(self, seed: int, weights: Part | None) -> Job:
        parts = [self.model, weights] if weights else [self.model]
        cost = costs.sampling(2 * self.facts.parameters)
        return self.add("initialise", InitialisationSettings(seed), {}, cost, parts)

    def _importing(self, entry: Entry) -> tuple[Job, Job]:
        assert self.size.pool_size is not None
        if (
            entry.rows
            and isinstance(data := self.study.data, UserFile)
            and data.repeats == "copies"
        ):
            message = f"dropping copies would shift the rows that line {entry.line} lists."
            raise self.refusal("data.repeats", f"{message} Remove it.")
        if entry.rows and self.is_grouped:
            message = f"line {entry.line} lists rows, and with groups a sample takes whole ones."
            raise self.refusal("data.groups", f"{message} Let the file hold just the training set.")
        contents = self.planner.user_file(entry.rows)[1] if entry.rows else None
        rows = Part("rows", hashed_form(GivenRows(self.size.pool_size)), contents)
        inputs = {"sample": self.add("sample", None, {}, parts=[rows])}
        if entry.initial:
            inputs["initial"] = self.initial
        parts = [self.model, weights_part(self, self.study, "checkpoints", entry.final)]
        cost = costs.sampling(4 * self.facts.parameters)
        return inputs["sample"], self.add("import_checkpoint", None, inputs, cost, parts)

    def _check_size(self) -> None:
        pool, draws = self.size.pool_size, "groups" if self.is_grouped else "examples"
        if pool is not None and self.m > pool and self.independent:
            raise self.refusal(
                "sizes",
                f"{self.m:,} is more than the {pool:,} training {draws} that there are. Use a "
                "smaller size, or set data.replacement.",
            )
        most = MAX_BYTES if self._is_deformed else MAX_NUMBERS if pool is None else MAX_STREAMED
        for key, rows in (("sizes", self.m), ("data.test_size", self.size.test_size)):
            if rows * self.size.inputs > most:
                raise self.refusal(
                    key,
                    f"{rows:,} examples of {self.size.inputs:,} numbers are over the limit of "
                    f"{most:,} numbers. Use fewer examples or dimensions.",
                )
