"""A pretrained backbone as a front end. Planning makes one too, so torch loads only on use."""

import json
import logging
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, model_validator

from genbounds.core.arrays import Array, Examples, Shape, chunks
from genbounds.core.errors import GenboundsError
from genbounds.core.parts import Named, Planned
from genbounds.core.progress import Progress
from genbounds.core.runtime import ON_CPU, Runtime, State
from genbounds.core.settings import Count
from genbounds.data.dataset import Dataset

log = logging.getLogger(__name__)

CONFIG, PREPROCESSOR = "config.json", "preprocessor_config.json"
PATTERNS = (CONFIG, PREPROCESSOR, "model*.safetensors", "model.safetensors.index.json")
"""Nothing else is ever downloaded or read, so no code and no pickle is."""
IMAGES_AT_ONCE = 64


def backbone_files(model: str, folder: Path | None, revision: str | None) -> list[Path]:
    """List its files, the config first. Without a ``folder``, they come from the hub."""
    if not find_spec("transformers"):
        raise GenboundsError("it needs transformers: pip install 'genbounds[pretrained]'.")
    if folder is None:
        from huggingface_hub import snapshot_download

        try:
            folder = Path(snapshot_download(model, revision=revision, allow_patterns=[*PATTERNS]))
        except (OSError, ValueError) as error:
            raise GenboundsError(
                f"{model} is no folder, and the hub does not give it "
                f"({str(error).strip().splitlines()[0]}). Correct the name, or download the model "
                "elsewhere and name its folder."
            ) from error
    files = [file for pattern in PATTERNS for file in sorted(folder.glob(pattern))]
    if not (folder / CONFIG).is_file() or not any(file.suffix == ".safetensors" for file in files):
        raise GenboundsError(
            f"{model} needs {CONFIG} and model.safetensors; pickled weights are never loaded. Save "
            "it with save_pretrained."
        )
    return files


class Pretrained(Named):
    """The features of a backbone from `transformers`. It needs the extra `pretrained`."""

    name: Literal["pretrained"] = "pretrained"
    model: Annotated[str, Field(min_length=1)]
    """A folder or else a name on Hugging Face, with weights as safetensors."""
    revision: str | None = None
    """A branch, tag or commit there."""
    size: Annotated[Count, Field(ge=16, le=1024)] = 224
    """Images are resized to this many pixels a side."""
    token: Literal["first", "mean"] = "first"
    """Of a transformer: its class token, or the mean of all. Convolutional maps are averaged."""
    path: Planned[str] = ""
    """The path of the backbone's ``config.json``."""
    shape: Planned[Shape] = ()
    """The channels, height and width of an image."""

    @model_validator(mode="before")
    @classmethod
    def _known_by_its_files(cls, given: Any) -> Any:
        """A key holds the backbone's files and not its name, so a job has only the path."""
        is_planned = isinstance(given, dict) and "path" in given
        return {"model": given["path"], **given} if is_planned else given

    def settings_in(self, file: str) -> dict[str, Any]:
        path = Path(self.path).with_name(file)
        try:
            return dict(json.loads(path.read_bytes())) if path.exists() else {}
        except (TypeError, ValueError) as error:
            raise GenboundsError(f"{path} is not valid JSON: {error}.") from error

    @property
    def width(self) -> int:
        """The number of features."""
        config = self.settings_in(CONFIG)
        config = config.get("vision_config", config)
        widths = config.get("hidden_sizes") or [config.get("hidden_size")]
        if not widths[-1] or not {"num_channels", "patch_size"} & set(config):
            raise GenboundsError(
                f"{self.path} describes no backbone for images. Name another model."
            )
        return int(widths[-1])

    def features(self, examples: Examples) -> Examples:
        from genbounds.data.front_ends.backbone import Backbone

        return Examples(Backbone(self, "cpu").features(examples.x), examples.y)

    def apply(self, dataset: Dataset, runtime: Runtime = ON_CPU) -> Dataset:
        from genbounds.data.front_ends.backbone import Backbone

        assert dataset.train is not None
        backbone, (train, test) = Backbone(self, runtime.device), (dataset.train, dataset.test)
        batches = [
            part.take(rows)
            for part in (train, test)
            for rows in chunks(len(part.y), IMAGES_AT_ONCE)
        ]
        saved = runtime.resume.load()
        done = int(saved["state"]["batches"]) if saved else 0
        parts: list[Array] = [saved["state"]["features"]] if saved else []
        if saved:
            log.info(f"{runtime.label}: resuming after batch {done}")

        def state() -> State:
            return {"state": {"batches": np.array(done), "features": np.vstack(parts)}}

        with Progress(f"{runtime.label}, features", done, len(batches), "batch") as progress:
            while done < len(batches):
                parts.append(backbone.features(dataset.scaled(batches[done]).x))
                done += 1
                progress.finished(done, f"of {len(batches)}")
                runtime.resume.save_if_due(state)
        first, second = np.split(np.vstack(parts), [len(train.y)])
        return Dataset(replace(train, x=first), replace(test, x=second), dataset.class_names)
