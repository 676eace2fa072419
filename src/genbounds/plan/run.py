"""The jobs of one run: one variant of a study, at one size and one seed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from genbounds.config.data import Images, Pooled, Shape, Synthetic, UserFile
from genbounds.config.dotted import Variety
from genbounds.config.messages import ConfigError
from genbounds.config.model import MOST_PARAMETERS, Mlp, OwnModel, image_side
from genbounds.config.sweep import Variant
from genbounds.data.limits import MOST_NUMBERS
from genbounds.errors import GenboundsError
from genbounds.plan import costs
from genbounds.plan.files import Contents
from genbounds.plan.jobs import Cost, Job
from genbounds.plan.planner import Planner
from genbounds.training.choose import training_path
from genbounds.training.recipe import Recipe


class Run:
    """Plans data, training and measurement at once; analyses add their jobs through ``add``."""

    def __init__(
        self, planner: Planner, name: str, variant: Variant, m: int, seed: int, variety: Variety
    ) -> None:
        self.variety = variety
        self._planner, self._name = planner, name
        self.study, self.m, self.seed = variant.settings, m, seed
        self.swept = bool(variant.swept)
        self.columns = {"m": m, "seed": seed, **variant.cells()}
        self._label = f"{name} ({', '.join(f'{k}={v}' for k, v in self.columns.items())})"
        self._modules = {"data": self.study.data.module, "model": self.study.model.module}
        self._specs: dict[str, dict[str, Any]] = {}
        self._files: dict[str, Contents] = {}
        self.dataset, self.shape = self._plan_dataset()
        self._plan_front_end()
        self.initial = self._plan_model()
        self._check_size()
        self.sample, self.checkpoint = self.training(draw=0)
        inputs = {"checkpoint": self.checkpoint, "sample": self.sample, "dataset": self.dataset}
        cost = self.scoring_cost(m + self.shape.test_size)
        self.measured = self.add("measure", {}, inputs, cost, uses=["model"])

    @property
    def independent(self) -> bool:
        """Whether the training examples are independent draws from the data's distribution."""
        return not (isinstance(self.study.data, Pooled) and self.study.data.replacement)

    @property
    def training_data(self) -> dict[str, Job]:
        """The inputs that hold the training set, and no synthetic test set."""
        return {"sample": self.sample} | ({"dataset": self.dataset} if self.shape.pool_size else {})

    def require_independent(self, key: str) -> None:
        if not self.independent:
            message = "examples drawn with replacement are not independent, as the theorems need."
            raise self.refusal(key, f"{message} Remove data.replacement.")

    def add(
        self,
        stage: str,
        settings: Mapping[str, Any],
        inputs: Mapping[str, Job],
        cost: Cost | None = None,
        uses: Sequence[str] = (),
        files: Mapping[str, Contents] | None = None,
    ) -> Job:
        """``uses`` names parts, as ``model``, whose settings, module and files the job gets."""
        return self._planner.add(
            stage,
            self._label,
            {**{role: self._specs[role] for role in uses}, **settings},
            inputs,
            cost,
            modules={role: self._modules[role] for role in uses},
            files={**{r: self._files[r] for r in uses if r in self._files}, **(files or {})},
        )

    def refusal(self, key: str, message: str) -> ConfigError:
        return ConfigError(self._name, key, message)

    @contextmanager
    def _about(self, key: str) -> Iterator[None]:
        try:
            yield
        except GenboundsError as error:
            raise self.refusal(key, str(error)) from error

    def own_code(self, key: str, written: str) -> tuple[Contents, str]:
        """The file and the name of ``file.py:name``."""
        file, _, name = written.rpartition(":")
        with self._about(key):
            return self._planner.user_file(file, name), name

    def sampling_cost(self, rows: int) -> Cost:
        return costs.sampling(rows * self.shape.inputs)

    def scoring_cost(self, rows: int) -> Cost:
        return costs.scoring(self._products, rows, self._data_numbers())

    def training_cost(self, batch_size: int, epochs: int, tuned: bool = False) -> Cost:
        numbers = self._data_numbers()
        return costs.training(self._products, self.m, numbers, batch_size, epochs, tuned)

    def with_basis(self, cost: Cost) -> Cost:
        """Plus that of turning the training set to other axes."""
        return costs.with_basis(cost, self.m, self.shape.inputs)

    def _data_numbers(self) -> int:
        return ((self.shape.pool_size or 0) + self.m + self.shape.test_size) * self.shape.inputs

    def _plan_dataset(self) -> tuple[Job, Shape]:
        data = self.study.data
        # What is left out here cannot change a drawn training set, or cannot change the pool.
        spec = self._specs["data"] = data.model_dump(exclude={"test_size", "replacement", "path"})
        if isinstance(data, Synthetic):
            spec |= {"m": self.m} if data.depends_on_m else {}
            cost = costs.sampling(data.test_size * data.shape().inputs)
            job = self.add("dataset", {"test_size": data.test_size}, {}, cost, uses=["data"])
            return job, data.shape()
        if isinstance(data, Images):
            fetched = self._planner.add("fetch", data.name, {"name": data.name}, {}, Cost(10))
            return self.add("dataset", {}, {"fetched": fetched}, uses=["data"]), data.shape()
        assert isinstance(data, UserFile)
        with self._about("data.path"):
            self._files["data"] = self._planner.user_file(data.path)
            size = Path(next(iter(self._files["data"]))).stat().st_size
            job = self.add("dataset", {}, {}, costs.sampling(size), uses=["data"])
            return job, self._planner.shape_of_file(job)

    def _image_side(self, key: str) -> int:
        sides = self.shape.layout
        if self.shape.pool_size is None:
            message = f"it is for images, and {self.study.data.name} has none. Use a plain mlp."
            raise self.refusal(key, message)
        if sides and (len(sides) != 2 or sides[0] != sides[1]):
            raise self.refusal(
                key,
                f"it takes square grey images, and an example here is {' × '.join(map(str, sides))}"
                ". Convert the images, or use a plain mlp.",
            )
        with self._about(key):
            return image_side(self.shape.inputs)

    def _plan_front_end(self) -> None:
        """From here on, the features are the data set."""
        model, shape = self.study.model, self.shape
        if not isinstance(model, Mlp) or (front_end := model.front_end) is None:
            return
        side = self._image_side("model.front_end")
        if front_end.cells > side:
            message = f"the images have {side} pixels a side. Use at most as many cells."
            raise self.refusal("model.front_end.cells", message)
        images = (shape.pool_size or 0) + shape.test_size
        if images * front_end.size() > MOST_NUMBERS:
            raise self.refusal(
                "model.front_end",
                f"{front_end.size():,} features for each of {images:,} images are over the limit "
                f"of {MOST_NUMBERS:,} numbers. Use fewer cells or orientations.",
            )
        self._specs["front_end"] = front_end.model_dump()
        self._modules["front_end"] = front_end.module
        cost = costs.features(images, front_end.maps() * shape.inputs, front_end.size())
        self.dataset = self.add("features", {}, {"dataset": self.dataset}, cost, ["front_end"])
        self.shape = shape._replace(inputs=front_end.size())

    def _plan_model(self) -> Job:
        model, inputs = self.study.model, self.shape.inputs
        single = model.closed_form or self.study.train.loss == "logistic"
        if single and self.shape.classes != 2:
            key, what = ("model", model.name) if model.closed_form else ("train.loss", "logistic")
            message = f"{what} is for two classes, and the data has {self.shape.classes}."
            raise self.refusal(key, f"{message} Choose another, or use binary data.")
        outputs = 1 if single else self.shape.classes
        if model.name == "cnn":
            self._image_side("model")
        with self._about("model"):
            self._products = model.products(inputs, outputs)
        self.parameters = model.parameters(inputs, outputs)
        if self.parameters > MOST_PARAMETERS:
            message = f"{self.parameters:,} parameters are over the limit of {MOST_PARAMETERS:,}."
            raise self.refusal("model.hidden", f"{message} Use narrower or fewer layers.")
        sizes = {"inputs": inputs, "outputs": outputs}
        spec = self._specs["model"] = model.model_dump(exclude={"front_end"}) | sizes
        if isinstance(model, OwnModel):
            self._files["model"], name = self.own_code("model.name", model.name)
            spec |= {"name": "own", "object": name}
        cost = costs.sampling(2 * self.parameters)
        return self.add("initialise", {"seed": self.seed}, {}, cost, uses=["model"])

    def _check_size(self) -> None:
        pool = self.shape.pool_size
        if pool is not None and self.m > pool and self.independent:
            raise self.refusal(
                "sizes",
                f"{self.m:,} is more than the {pool:,} training examples that there are. Use a "
                "smaller size, or set data.replacement.",
            )
        for key, rows in (("sizes", self.m), ("data.test_size", self.shape.test_size)):
            if rows * self.shape.inputs > MOST_NUMBERS:
                raise self.refusal(
                    key,
                    f"{rows:,} examples of {self.shape.inputs:,} numbers are over the limit of "
                    f"{MOST_NUMBERS:,} numbers. Use fewer examples or dimensions.",
                )

    def training(self, draw: int, first: int | None = None) -> tuple[Job, Job]:
        """A training set and the network trained on it. Each ``draw`` is an independent set.

        With ``first``, the network sees only that many examples of the set.
        """
        which = {"m": self.m, "seed": self.seed, "draw": draw}
        inputs = {"initial": self.initial}
        if self.shape.pool_size is None:
            sample = self.add("sample", which, {}, self.sampling_cost(self.m), uses=["data"])
        else:
            pool = {"pool_size": self.shape.pool_size, "replacement": not self.independent}
            sample = self.add("sample", which | pool, {})
            inputs["dataset"] = self.dataset
        train = self.study.train
        with self._about("train"):
            train.check_length(first or self.m)
        settings: dict[str, Any] = train.determining(first or self.m) | {"seed": self.seed}
        settings |= {"first": first} if first else {}
        if self.study.model.closed_form:
            cost = self.sampling_cost(self.m)
        else:
            path = training_path(self._specs["model"], Recipe(**settings["recipe"]), "cpu")
            epochs = min(train.epoch_limit(), train.stop.epochs or costs.USUAL_EPOCHS)
            cost = self.training_cost(train.batch_size, epochs, tuned=path != "reference")
        return sample, self.add(
            "train", settings, inputs | {"sample": sample}, cost, uses=["model"]
        )
