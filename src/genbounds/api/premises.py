"""The checks of the premises, for a Python call. What a study would withhold is raised."""

from collections.abc import Iterable
from typing import Any, NamedTuple, get_args

import numpy as np

from genbounds.api.examples import as_examples, as_inputs
from genbounds.certificates.overlap import (
    shares_more_than_by_chance,
    shares_rows_in_other_units,
    signs_of_standardising,
)
from genbounds.certificates.premises import WITHHELD, Checked, concluded
from genbounds.certificates.row import CertificateCells, CertificateRow
from genbounds.certificates.statements import vouched
from genbounds.core.arrays import Array, Examples
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.core.repeats import Repeats, count_shared, is_new, is_repeated

SAY_PRETRAINED = "pass pretrained=True"


class Seen(NamedTuple):
    """The inputs that something was trained on."""

    inputs: Any
    argument: str
    who: str


class Given(NamedTuple):
    """The examples of a call, and what is known of them."""

    scored: Examples
    test: Examples | None
    checked: Checked
    repeats: Repeats | None

    @property
    def declared(self) -> dict[str, Any]:
        """What an audit needs besides the claim."""
        return {"repeats": self.repeats, "tested": len(self.test.y) if self.test else 0}

    def terms(self, row: CertificateRow) -> dict[str, Any]:
        tested = len((self.test or self.scored).y)
        (row,) = concluded([row], self.checked, self.scored.y, tested)
        if not row.rigorous:
            raise NotCovered(row.note.removeprefix(WITHHELD))
        return {**dict.fromkeys(CertificateCells.__annotations__), **row.cells()}


def require_no(objections: Iterable[str]) -> None:
    if text := " ".join(objections):
        raise NotCovered(text)


def _unseen(seen: Seen, scored: Array, repeats: Repeats | None) -> Array:
    """Its inputs, once nothing shows that the scored ones are taken from them."""
    is_pair = isinstance(seen.inputs, tuple) and len(seen.inputs) == 2
    inputs, argument, who = as_inputs(seen.inputs[0] if is_pair else seen.inputs), *seen[1:]
    if inputs.ndim < 2 or not len(inputs) or inputs.size != len(inputs) * scored[0].size:
        raise GenboundsError(f"{argument} must hold inputs like those in x, one for each example.")
    split = f"Split the data by position before training the {who}."
    if shares_rows_in_other_units(scored, inputs):
        raise NotCovered(
            f"The {who} has seen examples of x, up to a shift and a scale of each feature. {split} "
            f"If they are chance repeats, give {argument} in the units of x."
        )
    if not (shared := count_shared(scored, inputs)):
        return inputs
    if repeats == "copies":
        is_explained = shared < len(scored)
    else:
        # Chance repeats would occur within the two parts as well.
        may_be_chance = repeats or not (is_new(scored).all() and is_new(inputs).all())
        is_explained = bool(may_be_chance) and not shares_more_than_by_chance(scored, inputs)
    if not is_explained:
        settle = " Remove any copies before you split."
        if not (repeats or shares_more_than_by_chance(scored, inputs)):
            settle += ' If they are separate draws, pass repeats="draws".'
        if not repeats and shared < len(scored):
            settle += ' With repeats="copies" they count as errors.'
        raise NotCovered(f"The {who} has seen {shared} of the examples in x. {split}{settle}")
    return inputs


def given(
    x: Any,
    y: Any,
    test: Any,
    repeats: Repeats | None,
    pretrained: bool = False,
    seen: Seen | None = None,
) -> Given:
    if repeats not in (None, *get_args(Repeats)):
        raise GenboundsError(f"repeats is {repeats!r}. Use draws or copies, or leave it out.")
    if not isinstance(pretrained, bool | np.bool_):
        raise GenboundsError(f"pretrained is {pretrained!r}. Use True or False.")
    scored, tested = as_examples(x, y), None if test is None else as_examples(test)
    earlier = [] if seen is None or seen.inputs is None else [_unseen(seen, scored.x, repeats)]
    if repeats == "copies":
        # Within each part only. To drop the twins of another part would favour rows without copies.
        scored, tested = scored.take(is_new(scored.x)), tested and tested.take(is_new(tested.x))
    others = [*earlier, *([tested.x] if tested else [])]
    wholes = ([scored.x], *([scored.x, other] for other in others), [scored.x, *others])
    objections = [text for parts in wholes for text in signs_of_standardising(*parts)][:1]
    repeated: list[int] = []
    if repeats != "draws":
        everywhere = is_repeated(scored.x, *others)
        repeated = np.flatnonzero(everywhere[: len(scored.y)]).tolist()
    return Given(
        scored,
        tested,
        Checked(repeated, objections, vouched(repeats, pretrained=pretrained)),
        repeats,
    )
