"""What the files show of a row's premises, found a second time."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from genbounds.core.arrays import Array, Examples
from genbounds.core.lazy import blocks
from genbounds.store.certificate import CertificateFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.hdf5 import Stored
from genbounds.verify import formulas
from genbounds.verify.loss import Risk
from genbounds.verify.risks import risk_of
from genbounds.verify.units import units_of

DECLARED = {
    "draws": "equal inputs that are separate draws",
    "copies": "equal inputs that are copies",
}
LUCK_NATS = math.log(1000)


def repeated_rows(*parts: Array, groups: Array | None = None) -> Array:
    """Say for each row of the parts in turn whether its input occurs in two independent draws.

    ``groups`` are those of the first part.
    """
    dtype = np.result_type(*(part.dtype for part in parts))
    dtype = dtype if dtype.kind in "biu" else np.dtype(np.float32)
    rows = (row for part in parts for block in blocks(part) for row in block.astype(dtype) + 0)
    whole = np.array([hashlib.sha256(row.tobytes()).digest() for row in rows], "V32")
    _, kinds, counts = np.unique(whole, return_inverse=True, return_counts=True)
    if groups is not None:
        owners = np.concatenate([groups, groups.max() + 1 + np.arange(len(whole) - len(groups))])
        counts = np.bincount(np.unique(np.column_stack([kinds, owners]), axis=0)[:, 0])
    return np.asarray(counts[kinds] > 1)


@dataclass(frozen=True)
class Premises:
    repeated: Array = field(default_factory=lambda: np.empty(0, int))
    """The scored examples at these positions must count as errors."""
    repeats: str | None = None
    """The user declared them to be this."""
    tested: float = 0
    """The test error is as sure as a mean of so many equal units."""
    objections: tuple[str, ...] = ()

    def faults(self, row: Mapping[str, str], risk: Risk) -> Iterator[str]:
        yield from self.objections
        note, repeated = row.get("note", ""), len(self.repeated)
        if float(row.get("repeated") or 0) != repeated:
            counted = row.get("repeated") or 0
            yield f"{repeated:,} scored inputs are repeated, and it counts {counted} as errors"
        elif repeated and f"{repeated:,} of the" not in note:
            yield "its note does not tell of the repeated inputs"
        if self.repeats and DECLARED[self.repeats] not in row["premises"]:
            yield f"its premises do not say that repeats are {self.repeats}"
        if self.tested and row["test_error"] and not row.get("part_of"):
            found, bound = (risk.as_share(float(row[k])) for k in ("test_error", "certificate"))
            if formulas.interval(min(1, found), LUCK_NATS / self.tested)[0] > bound + 1e-9:
                yield f"its test error of {float(row['test_error']):.3g} refutes it"


def _is_doubted(row: Mapping[str, str]) -> tuple[str, ...]:
    """A row of an earlier release may carry this evidence in its note."""
    is_doubted = "Caution: the initial weights" in row.get("note", "")
    return ("its initial weights were trained. Certify it again",) if is_doubted else ()


def of_cached(
    row: Mapping[str, str],
    claimed: Stored,
    dataset: DatasetFile,
    drawn: SampleFile | None,
    seen: int = 0,
) -> Premises:
    """Without ``drawn``, it is the test set that is scored."""
    checked = claimed.input("premises", Stored) if "premises" in claimed.inputs() else None
    repeats, objections = checked.settings().get("repeats") if checked else None, _is_doubted(row)
    if checked and "checked" in checked and checked.json("checked")["objections"]:
        objections += ("the check of its premises withheld it",)
    is_features = dataset.attribute("stage") == "features"
    source = dataset.input("dataset", DatasetFile) if is_features else dataset
    repeated, test = np.empty(0, int), dataset.labels("test")
    if source.settings()["data"]["name"] == "file" and repeats != "draws":
        own, other = ("train", "test") if drawn else ("test", "train")
        labels, inputs = source.labels(own), (source.inputs_at(f"{k}/x", 0) for k in (own, other))
        rows = labels.rows_of(drawn.array("indices")[seen:]) if drawn else labels.x
        repeated = np.flatnonzero(repeated_rows(*inputs, groups=labels.groups)[rows])
    tested = units_of(risk_of(claimed.settings()), test).fewest()
    return Premises(repeated, repeats, tested, objections)


def of_saved(row: Mapping[str, str], file: CertificateFile, scored: Examples) -> Premises:
    """It lists more repeats than its examples show, if they recur in data that it does not hold."""
    claim, objections, x = file.settings(), _is_doubted(row), scored.x
    repeated = file.array("repeated") if "repeated" in file else np.empty(0, int)
    if not np.isin(repeated, np.arange(len(x))).all():
        objections += ("the positions of its repeated inputs are out of range",)
    if claim.get("repeats") != "draws":
        is_shown = repeated_rows(x, groups=scored.groups)
        repeated = np.union1d(repeated, np.flatnonzero(is_shown))
    said = {**row, "risk": row.get("part_of") or row.get("risk")}
    words = claim.get("words", {}).items()
    objections += tuple(f"{name} was {text!r}" for name, text in words if said[name] != text)
    return Premises(repeated, claim.get("repeats"), claim.get("tested", 0), objections)
