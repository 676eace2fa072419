"""A declared grid of settings, for which a certificate pays whether or not all of it is run."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field, JsonValue

from genbounds.certificates.method import Rigorous
from genbounds.core.errors import suggestion
from genbounds.core.settings import Settings
from genbounds.data.front_ends.table import FRONT_ENDS
from genbounds.pipeline.analyses.certificates import Certifying
from genbounds.pipeline.analyses.over_time import OverTime
from genbounds.pipeline.run import Run
from genbounds.pipeline.settings.dotted import by_dotted_name
from genbounds.pipeline.settings.model import MODELS
from genbounds.pipeline.settings.train import OPTIMIZERS

Grid = dict[str, Annotated[list[JsonValue], Field(min_length=1)]]
KINDS: dict[str, Mapping[str, type[Settings]]] = {
    "model.name": MODELS,
    "model.front_end.name": FRONT_ENDS,
    "train.optimizer": OPTIMIZERS,
    "analyses.pick_to_learn.front_end.name": FRONT_ENDS,
}
SELECTORS = {
    f"{selector.rpartition('.')[0]}.{name}": selector
    for selector, kinds in KINDS.items()
    for kind in kinds.values()
    for name, field in kind.model_fields.items()
    if not field.exclude
}
"""For each setting that only some kinds have, this names the setting that picks the kind."""


class OnGrid(Certifying, Rigorous):
    grid: Grid = Field(default={})
    """The values that you allow yourself to try, named as in `train.lr` and declared beforehand. δ
    is divided among all their combinations and the study's other runs, and a run that is off the
    grid is refused."""

    def choices(self, run: Run) -> dict[str, int]:
        """Return the claim's number of candidates, with the grid paid for."""
        return {"candidates": self.candidates * grid_size(run, self.grid, self.key)}


def _number(value: Any) -> Any:
    """A setting takes a number in quotes too."""
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _check_on_grid(run: Run, grid: Mapping[str, Sequence[Any]], place: str) -> None:
    used = by_dotted_name(run.study) | {"sizes": run.m, "seeds": run.seed}
    for key, values in grid.items():
        if key not in used and key not in SELECTORS:
            raise run.refusal(
                f"{place}.{key}", f"there is no such setting. {suggestion(key, used)}"
            )
        if key not in used and key != SELECTORS[key] and SELECTORS[key] in grid:
            continue  # It belongs to another kind on the grid.
        if key == "sizes" and "all" in values and run.m == run.size.pool_size:
            continue
        if key.endswith("front_end.token") and used.get(key, "") is None and "first" in values:
            continue  # The default is the class token, or takes its place where there is none.
        if (value := used.get(key)) not in [*values, *map(_number, values)]:
            raise run.refusal(
                f"{place}.{key}",
                f"the study uses {json.dumps(value)}, which is not on the grid. Use one of its "
                "values; a grid that is widened after seeing results no longer pays for them.",
            )


def grid_size(run: Run, grid: Mapping[str, Sequence[Any]], analysis: str) -> int:
    """Count its combinations and whatever else the study varies. Refuse a run that is off it."""
    if not grid:
        return 1
    run.require_own_training(place := f"analyses.{analysis}.grid")
    _check_on_grid(run, grid, place)
    lists = {"sizes": run.study.sizes, "seeds": run.study.seeds} | dict(grid)
    moments = len(run.study.train.snapshots) + 1 if run.analysis(OverTime) else 1
    others = run.context.variants.apart_from(tuple(grid))
    return math.prod(map(len, lists.values())) * others * moments
