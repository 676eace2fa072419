"""The files that make up one set of weights, as torch, transformers and PEFT save them."""

import json
import re
from pathlib import Path

from genbounds.core.errors import GenboundsError

IN_A_FOLDER = (
    *("model.safetensors", "model.safetensors.index.json", "adapter_model.safetensors"),
    *("pytorch_model.bin", "pytorch_model.bin.index.json", "adapter_model.bin"),
)
ADAPTER_CONFIG = "adapter_config.json"
SHARD = re.compile(r"-\d{5}-of-(\d{5})\.\w+$")


def main_file(folder: Path) -> Path | None:
    return next((folder / name for name in IN_A_FOLDER if (folder / name).is_file()), None)


def weight_paths(path: Path) -> list[Path]:
    """List the main file, and then any shards or adapter's settings that go with it."""
    if not (found := main_file(path) if path.is_dir() else path) or not found.is_file():
        raise GenboundsError(f"There is no file of weights at {path}. Correct the path.")
    if (shard := SHARD.search(found.name)) and int(shard[1]) > 1:
        raise GenboundsError(f"{found} is one of {int(shard[1])} shards. Name their folder.")
    if found.name.startswith("adapter_model") and found.with_name(ADAPTER_CONFIG).is_file():
        return [found, found.with_name(ADAPTER_CONFIG)]
    if found.suffix != ".json":
        return [found]
    try:
        names = sorted({*json.loads(found.read_bytes())["weight_map"].values()})
        shards = [found.with_name(name) for name in names]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise GenboundsError(f"{found} is no index of shards. Name the model's folder.") from error
    if lost := [file for file in shards if not file.is_file()]:
        raise GenboundsError(f"{found} lists the shard {lost[0].name}, which is missing.")
    return [found, *shards]
