"""The form in which typed settings enter a key. Users' cached files depend on it, so it stays.

A job reads its settings back from this form, so nothing that is left out can reach its result.
"""

from dataclasses import is_dataclass
from typing import Any

from genbounds.core.usercode import UserObject
from genbounds.data.dataset import DatasetSettings
from genbounds.data.sampling import SampleSettings
from genbounds.data.user_file import UserFile
from genbounds.training.recipe import Recipe, TrainingSettings


def _left_out(settings: object) -> tuple[str, ...]:
    """A setting that is added later belongs here, while it has the default that means the old
    behaviour. Keys then stay as they were."""
    match settings:
        case UserFile() | UserObject():
            return ("path",)  # the file's content is hashed, and the job is told where it lies
        case DatasetSettings(test_size=None):
            return ("test_size",)
        case SampleSettings(pool_size=None, replacement=False):
            return ("pool_size", "replacement")
        case TrainingSettings(first=None):
            return ("first",)
        case Recipe(optimizer="one_step", lr=Recipe.lr, momentum=Recipe.momentum):
            return ("lr", "momentum")
        case Recipe(optimizer="adam" | "sgld" | "entropy_sgld", momentum=Recipe.momentum):
            return ("momentum",)
    return ()


def hashed_form(settings: object) -> dict[str, Any]:
    """Of a dataclass, as JSON values."""
    left_out = _left_out(settings)
    return {name: _plain(value) for name, value in vars(settings).items() if name not in left_out}


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return hashed_form(value) if is_dataclass(value) else value
