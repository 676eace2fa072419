"""The one check of a theorem's premises, and what its findings do to the rows.

Evidence against a premise withholds a certificate. That only removes claims, so it costs no δ.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np

from genbounds.certificates.binary_kl import LUCK_NATS, upper_mean
from genbounds.certificates.overlap import signs_of_overlap, signs_of_standardising
from genbounds.certificates.row import Bound
from genbounds.core.arrays import Array, Examples, Row
from genbounds.core.errors import NotCovered
from genbounds.core.margins import error_rate
from genbounds.core.repeats import Repeats, compact, is_repeated
from genbounds.store.hdf5 import Entries, Stored, json_array
from genbounds.task.risks import ERROR
from genbounds.task.task import RawInputs, Task
from genbounds.task.units import Units

WITHHELD = "Withheld: "
VOUCHED = {
    "draws": "equal inputs that are separate draws",
    "copies": "equal inputs that are copies",
    "pretrained": "pretraining or prior knowledge that owes nothing to them",
    "words": "a file that holds every word of its columns",
    "classes": "labels among which every class occurs",
    "function": "a function that draws each example independently",
    "checkpoints": "listed rows that were chosen without looking at the data",
}
"""The user's word, or an input of such a kind, adds these to the premises."""


def vouched(repeats: str | None, **said: bool) -> list[str]:
    return [text for name, text in VOUCHED.items() if name == repeats or said.get(name)]


@dataclass(frozen=True)
class Checked:
    repeated: Sequence[int] = ()
    """The scored examples at these positions count as errors, since they may be copies."""
    objections: Sequence[str] = ()
    """Each gives evidence against a premise, and the way to settle it."""
    vouched: Sequence[str] = ()

    def objecting(self, *objections: str) -> Self:
        return replace(self, objections=[*self.objections, *objections])

    def entries(self) -> Entries:
        words = json_array({"objections": self.objections, "vouched": self.vouched})
        return Entries({"repeated": np.array(self.repeated, np.int64), "checked": words})

    @classmethod
    def read(cls, file: Stored) -> Self:
        return cls(file.array("repeated").tolist(), **file.json("checked"))


def check_premises(task: Task, scored: Examples) -> Checked:
    """Check what the user brought: the inputs, the module and the initial weights."""
    given = task.provenance
    checked = _check_inputs(given.inputs, given.repeats) if given.inputs else Checked()
    try:
        objections = [*_check_network(task, scored)]
    except NotCovered as reason:
        objections = [str(reason)]
    return replace(checked, vouched=given.vouched).objecting(*objections)


def _check_inputs(inputs: RawInputs, repeats: Repeats | None) -> Checked:
    seen = inputs.trained_on
    own, *others = compact(inputs.own, *(source.inputs for source in seen), *inputs.others)
    pairs = zip(others, seen, strict=False)
    objections = [text for pair in pairs for text in signs_of_overlap(own, *pair, repeats)]
    wholes = ([own], *([own, other] for other in others), *([[own, *others]] if others[1:] else []))
    objections += [text for parts in wholes for text in signs_of_standardising(*parts)][:1]
    if repeats == "draws":
        return Checked([], objections)
    repeated = is_repeated(*(part.exact for part in (own, *others)), groups=inputs.groups)
    is_counted = repeated[: len(own.exact)][inputs.scored]
    return Checked(np.flatnonzero(is_counted).tolist(), objections)


def _check_network(task: Task, scored: Examples) -> Iterator[str]:
    # The imports wait, as they load torch, which a count of repeats does not need.
    network = task.initial if task.diverged else task.network or task.initial
    if task.provenance.own_code and network:
        from genbounds.certificates.rescoring import check_network

        check_network(network, scored.x)
    if task.provenance.if_trained and task.initial:
        from genbounds.certificates.trained import signs_of_training

        yield from signs_of_training(task.initial, scored, task.provenance.if_trained)


def _is_refuted(bound: float, test_error: float, tested: float) -> bool:
    return 1 - upper_mean(1 - test_error, tested, LUCK_NATS) > bound


def _refutation(test_error: float, tested: int) -> str:
    return (
        f"The test error is {test_error:.3g} on {tested:,} examples, which refutes the bound. "
        "Either something that it does not pay for has seen the scored examples, such as the "
        "initial weights or a scaling, or the test set comes from another distribution."
    )


def _refutations(bounds: Sequence[Bound], test: Units) -> Iterator[str]:
    for bound in bounds:
        if bound.value is None or bound.test_error is None or bound.part is not None:
            continue
        if bound.about.is_rigorous and _is_refuted(bound.value, bound.test_error, test.fewest()):
            yield _refutation(test.risk.in_units(bound.test_error), len(test.y))


def _repeats_note(checked: Checked, n: int, counts: bool = True, is_grouped: bool = False) -> str:
    if VOUCHED["copies"] in checked.vouched:
        remedy = "Their twins are in another part of the data. Remove the copies before you split."
    elif is_grouped:
        remedy = "Set repeats to draws if they are separate draws, or give copies the same group."
    else:
        remedy = (
            "Set repeats to draws if they are separate draws, or to copies to keep one of each."
        )
    counted = f"{len(checked.repeated):,} of the {n:,} scored inputs occur more than once"
    return f"{counted}, and count {'as errors' if counts else 'at the worst loss'}. {remedy}"


def concluded(
    bounds: Sequence[Bound], checked: Checked, units: Units, test: Units, baseline: float
) -> list[Row]:
    """Turn a method's bounds into rows. They share their premises, so they stand or fall together.

    ``units`` are the scored ones, and ``test`` are those of the test set.
    """
    bounds = [bound for bound in bounds if bound.about.for_any_risk or units.risk == ERROR]
    objections = [*checked.objections, *islice(_refutations(bounds, test), 1)]

    def conclude(bound: Bound) -> Row:
        is_claimed = bound.about.is_rigorous and bound.value is not None
        if is_claimed and objections:
            bound = replace(bound, value=None, terms={}, note=WITHHELD + " ".join(objections))
        elif is_claimed and checked.repeated:
            repeats = _repeats_note(
                checked, len(units.y), units.risk.counts, units.groups is not None
            )
            bound = replace(bound, note=". ".join(filter(None, [bound.note, repeats])))
        cells = bound.cells(units)
        return cells | {
            "premises": "; ".join([cells["premises"], *checked.vouched]),
            "baseline": baseline,
            "repeated": len(checked.repeated),
            **({} if bound.value is None else {"vacuous": cells["certificate"] >= baseline}),
        }

    return list(map(conclude, bounds))


def guaranteed(rows: Sequence[Row], checked: Checked, m: int, test_margins: Array) -> list[Row]:
    """Hold the column ``guarantee`` of margin bounds to the same premises.

    A guarantee is a margin error plus a term that falls as 1/√m or slower, so repeats can be added.
    """

    def conclude(row: Row) -> Row:
        if row["guarantee"] is None:
            return row
        bound, objections = row["guarantee"] + len(checked.repeated) / m, [*checked.objections]
        if (tested := len(test_margins)) and _is_refuted(bound, error_rate(test_margins), tested):
            objections.append(_refutation(error_rate(test_margins), tested))
        if objections:
            note = WITHHELD + " ".join(objections)
            return {**row, "guarantee": None, "delta": None, "note": note}
        if checked.repeated:
            return {**row, "guarantee": bound, "note": _repeats_note(checked, m)}
        return row

    return list(map(conclude, rows))
