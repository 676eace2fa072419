"""Declare what a study trains, and where and how a config runs."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PlainSerializer,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
    field_validator,
    model_validator,
)

from genbounds.core.settings import Count, Distinct, Seed, Settings, problem
from genbounds.data.front_ends.pretrained import Pretrained
from genbounds.data.own_distribution import OwnDistribution
from genbounds.data.public import PublicImages, PublicName
from genbounds.data.sources import Data
from genbounds.data.synthetic import Distribution
from genbounds.data.user_file import CONTEXT, UserFile
from genbounds.networks.settings import Trainable
from genbounds.networks.text_models import Lstm, OfTokens, Transformers
from genbounds.pipeline.settings.model import Mlp, Model, OwnModel
from genbounds.pipeline.settings.train import Sgd, Train
from genbounds.task.risks import ERROR, AnyRisk

ALL = 2**63
"""This stands for ``all`` among the sizes, until planning has counted the examples."""
OF_TRAINING = ("train", "sizes", "seeds")


def _count_or_all(given: object, as_count: ValidatorFunctionWrapHandler) -> int:
    return ALL if given == "all" else int(as_count(given))


Size = Annotated[
    Count,
    WrapValidator(_count_or_all),
    PlainSerializer(lambda size: "all" if size == ALL else size),
    WithJsonSchema({"anyOf": [{"type": "integer", "minimum": 1}, {"const": "all"}]}),
]


class Experiment(Settings):
    """A study without its sweep and its analyses."""

    description: str = ""
    """This plain text is shown on the study's page."""
    data: Data
    """The data set, as `{name: mnist, ...}`. The sections on `data` list the names and their
    keys."""
    model: Model
    """The model, as `{name: mlp, ...}`. The sections on `model` list the names and their keys."""
    risk: AnyRisk = ERROR
    """The mean loss that certificates bound, by default the error. A risk with a range of targets
    makes the study a regression."""
    train: Train = Field(Sgd(), validate_default=True)
    """How the networks are trained, by the keys under `train`."""
    sizes: Annotated[list[Size], Field(min_length=1), Distinct] = Field([])
    """The training-set sizes m, which a study that trains must give. `all` takes every example.
    With `data.groups` they count groups."""
    seeds: Annotated[list[Seed], Field(min_length=1), Distinct] = Field([0])
    """A seed gives one initialisation, and a separately drawn training set for each size."""
    checkpoints: str | None = None
    """Networks that were trained elsewhere, in place of `train`, `sizes` and `seeds`: a folder, a
    pattern or a manifest."""

    @property
    def takes_images(self) -> bool:
        has_front_end = isinstance(self.model, Mlp) and self.model.front_end
        return bool(self.model.takes_images or has_front_end or self.train.augment)

    @property
    def tokens(self) -> Literal["", "start", "next"]:
        """The model takes the tokens at the start of each text, or predicts each next one."""
        if not isinstance(self.model, OfTokens | OwnModel) or not getattr(self.data, "text", None):
            return ""
        return "next" if self.risk.answers == "tokens" else "start"

    def premises(self) -> Iterator[str]:
        """Yield what the bounds assume of files that genbounds did not make."""
        if self.checkpoints:
            yield (
                "These networks were trained elsewhere. The bounds hold only if the listed rows "
                "were chosen without looking at the data, the initial weights never saw them, and "
                "the test set chose nothing. No audit can check that."
            )
        if self.data.clean_test and self.data.label_noise:
            yield (
                "The test labels are clean and the training labels are noisy. A bound from the "
                "training set is about the risk on noisy labels, which the test error is not."
            )
        if isinstance(self.model, Trainable) and self.model.weights:
            yield f"The bounds hold only if {self.model.weights} was made without these examples."
        if isinstance(self.model, Mlp) and isinstance(backbone := self.model.front_end, Pretrained):
            yield f"The bounds hold only if {backbone.model} was trained without these examples."
        if isinstance(self.model, Transformers):
            yield f"The bounds hold only if {self.model.model} was trained without these texts."

    @field_validator("train")
    @classmethod
    def _loss_of_the_risk(cls, train: Any, info: ValidationInfo) -> Any:
        risk = info.data.get("risk")
        if risk is None or risk.has_classes or "loss" in train.model_fields_set:
            return train
        is_a_loss = risk.name in ("absolute", "next_token")
        return train.model_copy(update={"loss": risk.name if is_a_loss else "squared"})

    @model_validator(mode="after")
    def _suits_texts(self) -> Self:
        data, model, is_language = self.data, self.model, self.risk.answers == "tokens"
        if is_language != (self.train.loss == "next_token"):
            raise problem("the loss next_token goes with that risk. Remove it.", "train.loss")
        if isinstance(model, Lstm) and not is_language:
            raise problem("lstm is a language model. Set the risk to next_token.", "risk")
        if not (isinstance(data, UserFile) and data.text):
            if is_language or isinstance(model, OfTokens):
                raise problem("it is missing. Name a file's column of texts.", "data.text")
            return self
        if not self.tokens and (is_language or not (isinstance(model, Mlp) and model.front_end)):
            others = "lstm" if is_language else "an mlp with the front end pretrained"
            raise problem(f"texts need transformers, your own module or {others}.", "model")
        for key, is_wrong in (
            ("data.tokenizer", data.tokenizer and not self.tokens),
            ("data.context", data.context != CONTEXT and not self.tokens),
            ("data.label", is_language and (data.label or data.test_label or data.classes)),
            ("data.label_noise", is_language and data.label_noise),
            ("train.stop.margin", is_language and self.train.stop.margin),
        ):
            if is_wrong:
                raise problem("this model makes no use of it. Remove it.", key)
        return self

    @model_validator(mode="after")
    def _suits_the_labels(self) -> Self:
        data, train, has_targets = self.data, self.train, bool(self.risk.target_range)
        if not has_targets:
            if train.loss == "absolute":
                raise problem("it is for real targets. Set the risk to absolute.", "train.loss")
            return self
        if not isinstance(data, UserFile | OwnDistribution):
            raise problem(
                f"it needs real targets, and {data.name} has classes. Use a file.", "risk"
            )
        for key, is_for_classes in (
            ("data.label_noise", data.label_noise),
            ("model.name", self.model.closed_form),
            ("train.stop.margin", train.stop.margin),
            ("train.loss", train.loss not in ("absolute", "squared")),
        ):
            if is_for_classes:
                raise problem("it is for classes, and the risk is about real targets.", key)
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.checkpoints is not None:
            return self._fit_for_checkpoints()
        if not self.sizes:
            raise problem("it is missing. Add it; `genbounds init` writes an example.", "sizes")
        if ALL in self.sizes and isinstance(self.data, Distribution):
            raise problem("synthetic data has no end, so there is no all. Give a number.", "sizes")
        if self.model.closed_form != (self.train.optimizer == "one_step"):
            remedy = "one_step" if self.model.closed_form else "sgd or adam"
            raise problem(f"the model {self.model.name} needs {remedy}.", "train.optimizer")
        has_output_bias = isinstance(self.model, Mlp) and self.model.bias
        if getattr(self.train, "output_bias_lr", None) and not has_output_bias:
            raise problem("it needs an mlp with biases. Remove it.", "train.output_bias_lr")
        if self.train.augment and isinstance(self.model, Mlp) and self.model.front_end:
            raise problem("a front end's features are no images. Remove it.", "train.augment")
        return self

    def _fit_for_checkpoints(self) -> Self:
        data, model = self.data, self.model
        for key in (key for key in OF_TRAINING if key in self.model_fields_set):
            raise problem("the checkpoints are trained already. Remove it.", key)
        if not isinstance(model, Trainable) or model.weights:
            raise problem("name the module that the checkpoints fit, with no weights.", "model")
        if not (isinstance(data, PublicImages | UserFile) and data.has_fixed_test_set):
            raise problem(
                "checkpoints need a test set that their training never saw. Use a public data set, "
                "or a file with test_path, or with test_features and test_label.",
                "data",
            )
        changes = ("label_noise", "replacement", "standardise")
        for key in (key for key in changes if getattr(data, key, None)):
            raise problem("the checkpoints were not trained so. Remove it.", f"data.{key}")
        return self


class FigureOptions(Settings):
    """These keys set how all figures look."""

    style: str | None = None
    """A Matplotlib style file, or the name of a style that Matplotlib has."""


class Options(Settings):
    """Where and how to run. None of these changes a result's address in the cache."""

    results_dir: Annotated[str, Field(min_length=1)] = "results"
    """Where all output goes, relative to the working folder."""
    data_dir: str | None = None
    """The folder of the public data sets. By default it is `$GENBOUNDS_DATA_DIR`, or else
    `~/.cache/genbounds`."""
    mirrors: dict[PublicName, list[str]] = Field({})
    """For a data set, base URLs that replace the built-in ones. `[]` forbids downloads."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes a GPU, if there is one, for the jobs that gain from it."""
    gpu_partition: str | None = None
    """The SLURM partition for jobs that ask for a GPU. By default one that declares GPUs."""
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 60.0
    """A long job saves its state at the first end of an epoch after this long."""

    figures: FigureOptions = FigureOptions()
    """How figures look, by the keys under `figures`."""

    @field_validator("results_dir")
    @classmethod
    def _no_wildcards(cls, folder: str) -> str:
        if "{" in folder or "}" in folder:
            raise problem("Snakemake reads braces as wildcards. Choose a path without them.")
        return folder
