"""The form in which typed settings enter a key. Users' cached files depend on it, so it stays.

A job reads its settings back from this form, so nothing that is left out can reach its result.
"""

from collections.abc import Iterator
from dataclasses import is_dataclass
from typing import Any

from genbounds.core.parts import Named
from genbounds.core.usercode import UserObject
from genbounds.data.dataset import DatasetSettings, Pooled, Source
from genbounds.data.front_ends.features import FilterBank
from genbounds.data.front_ends.pretrained import Pretrained
from genbounds.data.own_distribution import OwnDistribution
from genbounds.data.sampling import GivenRows, SampleSettings
from genbounds.data.synthetic import Distribution
from genbounds.data.user_file import UserFile
from genbounds.networks.chain import TrainedChain
from genbounds.networks.cnn import Cnn
from genbounds.networks.own import OwnModel
from genbounds.networks.saved_weights import WeightsFile
from genbounds.networks.settings import Trainable
from genbounds.networks.text_models import Transformers
from genbounds.pipeline.settings.model import Mlp
from genbounds.training.recipe import Recipe, TrainingSettings

FILES = ("path", "test_path")
LEFT_OUT: dict[type, tuple[str, ...]] = {
    # A file's content is hashed, and the job is told where it lies.
    GivenRows: FILES,
    OwnDistribution: FILES,
    UserObject: FILES,
    WeightsFile: FILES,
    Pretrained: (*FILES, "model", "revision"),
    Transformers: (*FILES, "model", "revision"),
    UserFile: (*FILES, "shape", "keep", "repeats", "tokenizer", "beside"),
    # These reach keys through another part or another job.
    Cnn: ("width", "depth"),
    Distribution: ("test_size",),
    Mlp: ("front_end",),
    Pooled: ("replacement",),
    Recipe: ("own_optimizer",),
    Source: ("clean_test",),
    Trainable: ("weights", "state", "pretrained"),
}
WHILE_DEFAULT: dict[type, tuple[str, ...]] = {
    TrainedChain: ("dropout",),
    Cnn: ("shape",),
    DatasetSettings: ("test_size", "clean_test"),
    FilterBank: ("colours",),
    OwnModel: ("shape", "answers", "takes_tokens", "dtype"),
    Recipe: (
        *("weight_decay", "schedule", "milestones", "step_factor"),
        *("augment", "crop_padding", "image", "see_through", "scale", "output_bias_lr"),
    ),
    TrainingSettings: ("first",),
    UserFile: (
        *("test_label", "test_features", "channels_last"),
        *("format", "header", "delimiter", "ignore", "categories", "missing", "drops_copies"),
        *("groups", "standardise", "targets", "classes", "skip", "sheet", "resized"),
        *("text", "context", "tokens", "quotes"),
    ),
    WeightsFile: ("state",),
}
"""Left out while they have the default. A new setting belongs here, with a default that means the
old behaviour, so that keys stay as they were."""


def _default(kind: type, name: str) -> object:
    return kind.model_fields[name].default if issubclass(kind, Named) else getattr(kind, name)


def _left_out(settings: object) -> Iterator[str]:
    for kind in type(settings).__mro__:
        yield from LEFT_OUT.get(kind, ())
        for name in WHILE_DEFAULT.get(kind, ()):
            if getattr(settings, name) == _default(kind, name):
                yield name
    match settings:
        case UserFile(quotes=True):  # It only waives a check.
            yield "quotes"
        case SampleSettings(pool_size=None, replacement=False):
            yield from ("pool_size", "replacement")
        case Recipe(optimizer="one_step", lr=Recipe.lr, momentum=Recipe.momentum):
            yield from ("lr", "momentum")
        case Recipe(optimizer="adam" | "sgld" | "entropy_sgld", momentum=Recipe.momentum):
            yield "momentum"


def hashed_form(settings: object) -> dict[str, Any]:
    """Turn a class of settings, or a dict of them, into JSON values."""
    if isinstance(settings, dict):
        return dict(_plain(settings))
    left_out = set(_left_out(settings))
    return {name: _plain(value) for name, value in vars(settings).items() if name not in left_out}


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    return hashed_form(value) if is_dataclass(value) else value
