"""A pretrained backbone as a front end. Planning makes one too, so torch loads only on use."""

import logging
from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field, model_validator

from genbounds.core.arrays import Array, Examples, Shape, chunks
from genbounds.core.hub import CONFIG, TOKENIZER, WEIGHTS
from genbounds.core.parts import Named, Planned
from genbounds.core.progress import Progress
from genbounds.core.runtime import ON_CPU, Runtime, State
from genbounds.core.settings import Count
from genbounds.data.dataset import Dataset

log = logging.getLogger(__name__)

PROCESSORS = ("preprocessor_config.json", "processor_config.json")
FOR_IMAGES = (CONFIG, PROCESSORS[0], *WEIGHTS, PROCESSORS[1])
FOR_TEXTS = (
    *(CONFIG, *WEIGHTS, TOKENIZER, "tokenizer_config.json", "*_tokens*.json", "vocab.*"),
    *("merges.txt", "*.model", "modules.json", "*sentence*.json"),
    *("[0-9]_*/config.json", "[0-9]_*/model.safetensors"),
)
"""A model's key holds these files, in this order."""
IMAGES_AT_ONCE = 64
TEXTS_AT_ONCE = 1024  # The library sorts these by length, which spares it most of the padding.

Token = Literal["first", "mean", "pooled"]


class BackboneFacts(NamedTuple):
    width: int
    token: Token | None


class Pretrained(Named):
    """The features of a pretrained model of images or texts. It needs the extra `pretrained`."""

    name: Literal["pretrained"] = "pretrained"
    model: Annotated[str, Field(min_length=1)]
    """A folder or else a name on Hugging Face, with weights as safetensors."""
    revision: str | None = None
    """A branch, tag or commit of that model on Hugging Face."""
    size: Annotated[Count, Field(ge=16, le=1024)] = 224
    """Images are resized to this many pixels a side."""
    token: Token | None = None
    """For images: the class token, the mean of all tokens, or the model's pooled output. By default
    the first where there is one, and else the last. Convolutional maps are averaged."""
    path: Planned[str] = ""
    """The path of the backbone's ``config.json``."""
    shape: Planned[Shape] = ()
    """The channels, height and width of an image. A text has none."""

    @model_validator(mode="before")
    @classmethod
    def _known_by_its_files(cls, given: Any) -> Any:
        """A key holds the backbone's files and not its name, so a job has only the path."""
        is_planned = isinstance(given, dict) and "path" in given
        return {"model": given["path"], **given} if is_planned else given

    def features(self, examples: Examples) -> Examples:
        from genbounds.data.front_ends.backbone import backbone_of

        return Examples(backbone_of(self, "cpu").features(examples.x), examples.y)

    def apply(self, dataset: Dataset, runtime: Runtime = ON_CPU) -> Dataset:
        from genbounds.data.front_ends.backbone import backbone_of

        backbone, (train, test) = backbone_of(self, runtime.device), dataset.for_front_end()
        size = IMAGES_AT_ONCE if self.shape else TEXTS_AT_ONCE
        batches = [(part, rows) for part in (train, test) for rows in chunks(len(part.y), size)]
        saved = runtime.resume.load()
        done = int(saved["state"]["batches"]) if saved else 0
        parts: list[Array] = [saved["state"]["features"]] if saved else []
        if saved:
            log.info(f"{runtime.label}: resuming after batch {done}")

        def state() -> State:
            return {"state": {"batches": np.array(done), "features": np.vstack(parts)}}

        with Progress(f"{runtime.label}, features", done, len(batches), "batch") as progress:
            while done < len(batches):
                part, rows = batches[done]
                parts.append(backbone.features(np.asarray(dataset.scaled(part.take(rows)).x)))
                done += 1
                progress.finished(done, f"of {len(batches)}")
                runtime.resume.save_if_due(state)
        first, second = np.split(np.vstack(parts), [len(train.y)])
        return Dataset(replace(train, x=first), replace(test, x=second), dataset.class_names)
