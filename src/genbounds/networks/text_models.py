"""The built-in models ``lstm`` and ``transformers``, which take rows of token ids."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field, JsonValue, model_validator

from genbounds.core.arrays import Answers, Shape
from genbounds.core.errors import GenboundsError
from genbounds.core.hub import BACKBONES, first_line, load_pretrained
from genbounds.core.parts import Planned
from genbounds.core.settings import Count
from genbounds.networks.module_architecture import ModuleArchitecture
from genbounds.networks.settings import Trainable

if TYPE_CHECKING:
    from torch import nn


class OfTokens(Trainable, ModuleArchitecture):
    answers: Planned[Answers] = "tokens"

    @property
    def input_shape(self) -> Shape:
        return (self.inputs,)

    def _used(self, module: "nn.Module", takes_mask: bool, outputs: int) -> "nn.Module":
        from genbounds.networks.inputs import Usage, with_usage

        vocabulary = outputs if self.answers == "tokens" else 0
        usage = Usage(self.answers, np.dtype(np.int32), True, takes_mask, True, False, vocabulary)
        return with_usage(module, usage)


class Lstm(OfTokens):
    """A recurrent language model."""

    name: Literal["lstm"] = "lstm"
    embedding: Count = 32
    """The dimension of each token's embedding."""
    hidden: Annotated[list[Count], Field(min_length=1)] = Field([128])
    """The width of each layer."""

    def module(self) -> "nn.Module":
        from genbounds.networks.recurrent import Recurrent

        return self._used(Recurrent(self.outputs, self.embedding, self.hidden), False, self.outputs)


class Transformers(OfTokens):
    """A pretrained model of texts: a classifier with a new head or, for the risk `next_token`, a
    causal language model. It needs the extra `pretrained`."""

    name: Literal["transformers"] = "transformers"
    model: Annotated[str, Field(min_length=1)]
    """A folder or else a name on Hugging Face, with weights as safetensors."""
    revision: str | None = None
    """A branch, tag or commit of that model on Hugging Face."""
    lora: dict[str, JsonValue] | None = None
    """The arguments of PEFT's `LoraConfig`, as in `{r: 2}`. Only the adapters and any head then
    train."""
    pretrained: bool = True
    """The model counts as trained on other examples. You must ensure that its training set held
    none of this data set's."""
    path: Planned[str] = ""
    """The path of its ``config.json``."""

    @model_validator(mode="before")
    @classmethod
    def _known_by_its_files(cls, given: Any) -> Any:
        """A key holds the model's files and not its name, so a job has only the path."""
        is_planned = isinstance(given, dict) and "path" in given
        return {"model": given["path"], **given} if is_planned else given

    def module(self) -> "nn.Module":
        from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification

        BACKBONES[folder := Path(self.path).parent] = None
        if self.answers == "tokens":
            model, drawn = load_pretrained(AutoModelForCausalLM, folder)
        else:
            head = {"num_labels": self.outputs, "ignore_mismatched_sizes": True}
            model, drawn = load_pretrained(AutoModelForSequenceClassification, folder, **head)
        body = f"{model.base_model_prefix}."
        if missing := [name for name in drawn if name.startswith(body) and "pooler" not in name]:
            raise GenboundsError(
                f"The weights in {folder} have no {missing[0]}. Name another model."
            )
        config = model.config
        if getattr(config, "pad_token_id", None) is None:  # A classifier finds a text's end by it.
            config.pad_token_id = config.eos_token_id
        config.use_cache = False
        if self.inputs > (most := getattr(config, "max_position_embeddings", self.inputs)):
            raise GenboundsError(f"it takes at most {most:,} tokens. Set data.context to that.")
        return self._used(self._with_adapters(model), True, config.vocab_size).eval()

    def _with_adapters(self, model: Any) -> Any:
        if self.lora is None:
            return model
        from peft import LoraConfig, get_peft_model

        options: dict[str, Any] = self.lora
        task = "CAUSAL_LM" if self.answers == "tokens" else "SEQ_CLS"
        try:
            return get_peft_model(model, LoraConfig(**{"task_type": task} | options))
        except (TypeError, ValueError) as error:
            raise GenboundsError(f"PEFT refuses `lora`: {first_line(error)}") from error
