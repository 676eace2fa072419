"""What the checks of a theorem's premises found, and what that does to its rows.

Evidence against a premise withholds a certificate. That only removes claims, so it costs no δ.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from genbounds.certificates.binary_kl import upper_mean
from genbounds.certificates.row import CertificateRow
from genbounds.certificates.statements import VOUCHED
from genbounds.core.arrays import Array, Row
from genbounds.core.margins import error_rate
from genbounds.core.repeats import Repeats

WITHHELD = "Withheld: "
LUCK_NATS = math.log(1000)
"""What is rarer than one in a thousand is not put down to luck."""


@dataclass(frozen=True)
class PremiseSettings:
    """The job's inputs decide which checks it makes."""

    seen: int | None
    """The first examples of the sample, which are not scored. None if the test set is scored."""
    repeats: Repeats | None = None
    vouched: Sequence[str] = ()


@dataclass(frozen=True)
class Checked:
    repeated: Sequence[int] = ()
    """The positions of the scored examples that count as errors, since they may be copies."""
    objections: Sequence[str] = ()
    """Each gives evidence against a premise, and the way to settle it."""
    vouched: Sequence[str] = ()
    """The premises that hold on the user's word, beyond those of the theorem."""


def refutation(bound: float, test_error: float, tested: int) -> Iterator[str]:
    if 1 - upper_mean(1 - test_error, tested, LUCK_NATS) > bound:
        yield (
            f"The test error is {test_error:.3g} on {tested:,} examples, which refutes the bound. "
            "Either something that it does not pay for has seen the scored examples, such as the "
            "initial weights or a scaling, or the test set comes from another distribution."
        )


def repeats_note(checked: Checked, n: int) -> str:
    if VOUCHED["copies"] in checked.vouched:
        remedy = "Their twins are in another part of the data. Remove the copies before you split."
    else:
        remedy = (
            "Set repeats to draws if they are separate draws, or to copies to keep one of each."
        )
    counted = f"{len(checked.repeated):,} of the {n:,} scored inputs occur more than once"
    return f"{counted}, and count as errors. {remedy}"


def concluded(
    rows: Sequence[CertificateRow], checked: Checked, labels: Array, tested: int
) -> list[CertificateRow]:
    """Rows that share their premises, and so stand or fall together. ``labels`` are those of the
    scored examples, and ``tested`` is the size of the test set."""
    refutations = [
        text
        for row in rows
        if row.rigorous and row.certificate is not None and row.test_error is not None
        for text in refutation(row.certificate, row.test_error, tested)
    ]
    objections, repeated = [*checked.objections, *refutations[:1]], len(checked.repeated)

    def conclude(row: CertificateRow) -> CertificateRow:
        baseline = float(1 - np.bincount(labels).max() / len(labels))
        row = replace(row, baseline=baseline, repeated=repeated, vouched=checked.vouched)
        if row.rigorous and objections:
            note = WITHHELD + " ".join(objections)
            return replace(
                row, certificate=None, surrogate_certificate=None, rigorous=False, note=note
            )
        if row.rigorous and repeated:
            notes = filter(None, [row.note, repeats_note(checked, len(labels))])
            return replace(row, note=". ".join(notes))
        return row

    return list(map(conclude, rows))


def guaranteed(rows: Sequence[Row], checked: Checked, m: int, test_margins: Array) -> list[Row]:
    """The same for the column ``guarantee`` of margin bounds, which is a margin error plus a term
    that falls as 1/√m or slower."""

    def conclude(row: Row) -> Row:
        if row["guarantee"] is None:
            return row
        bound, objections = row["guarantee"] + len(checked.repeated) / m, [*checked.objections]
        if len(test_margins):
            objections += refutation(bound, error_rate(test_margins), len(test_margins))
        if objections:
            note = WITHHELD + " ".join(objections)
            return {**row, "guarantee": None, "delta": None, "note": note}
        if checked.repeated:
            return {**row, "guarantee": bound, "note": repeats_note(checked, m)}
        return row

    return list(map(conclude, rows))
