"""A declared grid of settings, for which a certificate pays whether or not all of it is run."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from genbounds.config.base import suggestion
from genbounds.config.front_end import FRONT_ENDS
from genbounds.config.model import MODELS
from genbounds.config.train import OPTIMIZERS

if TYPE_CHECKING:
    from genbounds.plan.run import Run

KEY = "analyses.pac_bayes.grid"
OF_OTHER_KINDS = {
    f"{section}.{name}"
    for section, kinds in {
        "model": MODELS,
        "model.front_end": FRONT_ENDS,
        "train": OPTIMIZERS,
    }.items()
    for kind in kinds.values()
    for name in kind.model_fields
}
"""A grid may span kinds, as two front ends, and each run has the settings of its own kind only."""


def _by_dotted_name(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    found = {}
    for name, value in settings.items():
        found[prefix + name] = value
        if isinstance(value, Mapping):
            found |= _by_dotted_name(value, f"{prefix}{name}.")
    return found


def _number(value: Any) -> Any:
    """YAML reads 1e-3 as text."""
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


def grid_size(run: "Run", grid: Mapping[str, Sequence[Any]]) -> int:
    """The number of combinations. Refuses a run that is not one of them."""
    if not grid:
        return 1
    used = _by_dotted_name(run.study.model_dump(mode="json")) | {"sizes": run.m, "seeds": run.seed}
    for key, values in grid.items():
        if key not in used and key not in OF_OTHER_KINDS:
            raise run.refusal(f"{KEY}.{key}", f"there is no such setting. {suggestion(key, used)}")
        if key in used and used[key] not in [*values, *map(_number, values)]:
            raise run.refusal(
                f"{KEY}.{key}",
                f"the study uses {used[key]}, which is not on the grid. Use one of the grid's "
                "values, or add this one and keep those that you have tried.",
            )
    return math.prod(map(len, grid.values()))
