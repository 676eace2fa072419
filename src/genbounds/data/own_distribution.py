"""Draw examples from a user's function, and mirror them with another."""

import random
import sys
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from pydantic import Field, JsonValue

from genbounds.core.arrays import Array, Examples, Shape
from genbounds.core.errors import GenboundsError
from genbounds.core.parts import Planned
from genbounds.core.settings import Count
from genbounds.core.usercode import UserObject, accepted
from genbounds.data.synthetic import Distribution

OWN = "own"
"""Jobs know a user's distribution or mirror by this name, so that its file may move."""


def _seed_global_generators(rng: np.random.Generator) -> None:
    """A function that ignores ``rng`` must still give new examples, and the same ones again."""
    seed = int(rng.integers(2**32))
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def _called(code: UserObject, rng: np.random.Generator, call: Callable[[Any], Any]) -> Examples:
    function = code.load()
    _seed_global_generators(rng)
    with code.reporting_errors():
        found = call(function)
        if not (isinstance(found, tuple | list) and len(found) == 2):
            raise GenboundsError(f"{code.object} must return two arrays, x and y.")
        x, y = map(np.asarray, found)
    if x.dtype.kind not in "biuf" or y.dtype.kind not in "biuf" or not x.ndim:
        raise GenboundsError(f"{code.object} must return numbers, with classes counted from 0.")
    y = y[:, 0] if y.shape[1:] == (1,) else y
    return Examples(x[:, None] if x.ndim == 1 else x, y)


def _checked(found: Examples, name: str, count: int, shape: Shape, classes: int | None) -> Examples:
    """Give float32 inputs. ``classes`` is 0 for real targets, and None while it is not known."""
    wanted = (count, *(shape or found.shape)), (count,)
    if (found.x.shape, found.y.shape) != wanted:
        raise GenboundsError(
            f"{name} gave x and y of the shapes {found.x.shape} and {found.y.shape}, and they must "
            f"be {wanted[0]} and {wanted[1]}."
        )
    with np.errstate(over="ignore"):
        x, y = np.ascontiguousarray(found.x, np.float32), found.y.astype(float)
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        raise GenboundsError(f"{name} gave a number that is not finite in float32.")
    if classes == 0:
        return Examples(x, y)
    if len(wrong := y[(y < 0) | (y % 1 != 0)]):
        raise GenboundsError(
            f"{name} gave the label {wrong[0]:g}. Count classes from 0 or, for real targets, set "
            "a risk with a range."
        )
    if classes and y.max() >= classes:
        raise GenboundsError(
            f"{name} gave the class {y.max():g}, and there are {classes} classes. If it is a rare "
            "one, set data.classes."
        )
    return Examples(x, y.astype(np.int64))


class OwnDistribution(Distribution):
    """Your own function `draw(count, rng, **args)`, which returns that many independent inputs `x`
    and labels `y`. `rng` is a NumPy generator."""

    name: str
    """`file.py:function`."""
    args: dict[str, JsonValue] = Field({})
    """Its other keyword arguments."""
    classes: Annotated[Count, Field(ge=2)] | None = None
    """The number of classes. By default it is found from a trial draw."""
    path: Planned[str] = ""
    object: Planned[str] = ""
    shape: Planned[Shape] = ()
    targets: Planned[tuple[float, float] | None] = None
    """The labels are real numbers within this range, which the study's risk declares."""

    @property
    def class_names(self) -> list[str]:
        return list(map(str, range(self.classes or 0)))

    def as_drawn(self, count: int, rng: np.random.Generator) -> Examples:
        """Return the function's examples unchecked, in their own dtype."""
        code = UserObject(self.path, self.object)
        return _called(code, rng, lambda draw: draw(count, rng, **self.args))

    def draw(self, count: int, rng: np.random.Generator) -> Examples:
        classes = 0 if self.targets else self.classes
        found = _checked(self.as_drawn(count, rng), self.object, count, self.shape, classes)
        low, high = self.targets or (0, np.inf)
        if len(outside := found.y[(found.y < low) | (found.y > high)]):
            raise GenboundsError(
                f"{self.object} gave the target {outside[0]:g}, which lies outside the risk's "
                f"range [{low:g}, {high:g}]. Declare a range that holds every target."
            )
        # A function may return its rows class by class, and a split prior takes the first ones.
        return found.take(rng.permutation(count))


def mirrored(
    code: UserObject, examples: Examples, classes: int, rng: np.random.Generator
) -> Examples:
    """Apply a user's ``mirror(x, y)``. It gets copies, and ``rng`` if it asks for that."""
    given: list[Array] = [np.array(part) for part in examples]
    found = _called(code, rng, lambda mirror: mirror(*given, **accepted(mirror, rng=rng)))
    return _checked(found, code.object, len(examples.y), examples.shape, classes)
