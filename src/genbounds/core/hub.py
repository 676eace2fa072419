"""Models in Hugging Face's format, which lie in a folder or in the hub's cache."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from genbounds.core.errors import GenboundsError

CONFIG, TOKENIZER = "config.json", "tokenizer.json"
SHARDS = "model*.safetensors"
WEIGHTS = (SHARDS, "model.safetensors.index.json")

BACKBONES: dict[Path, None] = {}
"""This process uses the models in these folders, so its files need no copy of their weights."""


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def model_files(
    model: str, folder: Path | None, revision: str | None, patterns: Sequence[str]
) -> list[Path]:
    """List the files that match, in the patterns' order. Without a ``folder`` they are downloaded.

    Nothing else is fetched, so no code and no pickle is.
    """
    if not find_spec("transformers"):
        raise GenboundsError("it needs transformers: pip install 'genbounds[pretrained]'.")
    if folder is None:
        from huggingface_hub import snapshot_download

        try:
            folder = Path(snapshot_download(model, revision=revision, allow_patterns=[*patterns]))
        except Exception as error:  # The hub, its HTTP client and a proxy each raise their own.
            raise GenboundsError(
                f"{model} is no folder, and the hub does not give it ({first_line(error)}). "
                "Correct the name, or download the model elsewhere and name its folder."
            ) from error
    for needed in (patterns[0], *{SHARDS}.intersection(patterns)):
        if not any(folder.glob(needed)):
            raise GenboundsError(
                f"{model} needs {needed.replace('*', '')}. Save it with save_pretrained, as "
                "pickled weights are never loaded."
            )
    return [*dict.fromkeys(file for pattern in patterns for file in sorted(folder.glob(pattern)))]


def name_of(folder: Path) -> str:
    """A model in the hub's cache goes by its name and commit, and any other by its path.

    >>> name_of(Path("/cache/models--org--net/snapshots/1f3"))
    'org/net@1f3'
    """
    if folder.parent.name == "snapshots" and folder.parents[1].name.startswith("models--"):
        return f"{'/'.join(folder.parents[1].name.split('--')[1:])}@{folder.name}"
    return str(folder.absolute())


def folder_of(name: str) -> Path | None:
    """Undo ``name_of``, and download nothing."""
    if Path(name).is_dir():
        return Path(name)
    if not find_spec("huggingface_hub"):
        return None
    from huggingface_hub import try_to_load_from_cache

    model, _, commit = name.partition("@")
    try:
        config = try_to_load_from_cache(model, CONFIG, revision=commit or None)
    except ValueError:  # It is no name of a model.
        return None
    return Path(config).parent if isinstance(config, str) else None


def note_backbones(module: Any) -> None:
    """Note the pretrained models within a module.

    A folder may be overwritten, as a trainer's is. So it counts only under a partly frozen module.
    """
    trains = {parameter.requires_grad for parameter in module.parameters()}
    for config in (getattr(part, "config", None) for part in module.modules()):
        if name := getattr(config, "name_or_path", ""):
            commit, is_folder = getattr(config, "_commit_hash", None), Path(name).is_dir()
            folder = folder_of(name if is_folder or not commit else f"{name}@{commit}")
            if folder and (len(trains) == 2 or not Path(name_of(folder)).is_absolute()):
                BACKBONES[folder] = None


def load_pretrained(kind: Any, folder: Path, **options: Any) -> tuple[Any, list[str]]:
    """Load a model by a class of ``transformers``. Also name the weights that it drew at random."""
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model, report = kind.from_pretrained(
            folder,
            dtype=torch.float32,
            local_files_only=True,
            use_safetensors=True,
            trust_remote_code=False,
            use_kernels=False,  # These would be code from the hub.
            output_loading_info=True,
            **options,
        )
    except Exception as error:  # Each kind of model raises its own.
        raise GenboundsError(
            f"transformers cannot load {folder} without running its code ({first_line(error)}). "
            "Name another model."
        ) from error
    return model, sorted([*report["missing_keys"], *(k[0] for k in report["mismatched_keys"])])
