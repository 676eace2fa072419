"""What the files show of a row's premises, found a second time."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from genbounds.core.arrays import Array
from genbounds.store.certificate import CertificateFile
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.hdf5 import Stored
from genbounds.verify import formulas

DECLARED = {
    "draws": "equal inputs that are separate draws",
    "copies": "equal inputs that are copies",
}
LUCK_NATS = math.log(1000)


def repeated_rows(*parts: Array) -> Array:
    """Say for each row of the parts in turn whether its input occurs twice."""
    rows = np.concatenate([part.reshape(len(part), -1) for part in parts])
    rows = np.ascontiguousarray(rows if rows.dtype.kind in "biu" else rows.astype(np.float32) + 0)
    whole = rows.view(f"V{rows[0].nbytes}").ravel()
    _, kinds, counts = np.unique(whole, return_inverse=True, return_counts=True)
    return np.asarray(counts[kinds] > 1)


@dataclass(frozen=True)
class Premises:
    repeated: Array = field(default_factory=lambda: np.empty(0, int))
    """The scored examples at these positions must count as errors."""
    repeats: str | None = None
    """The user declared them to be this."""
    tested: int = 0
    objections: tuple[str, ...] = ()

    def faults(self, row: Mapping[str, str]) -> Iterator[str]:
        yield from self.objections
        note, repeated = row.get("note", ""), len(self.repeated)
        if float(row.get("repeated") or 0) != repeated:
            counted = row.get("repeated") or 0
            yield f"{repeated:,} scored inputs are repeated, and it counts {counted} as errors"
        elif repeated and f"{repeated:,} of the" not in note:
            yield "its note does not tell of the repeated inputs"
        if self.repeats and DECLARED[self.repeats] not in row["premises"]:
            yield f"its premises do not say that repeats are {self.repeats}"
        if self.tested and row["test_error"]:
            least = formulas.interval(float(row["test_error"]), LUCK_NATS / self.tested)[0]
            if least > float(row["certificate"]) + 1e-9:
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
    repeated, tested = np.empty(0, int), len(dataset.test_labels())
    if source.settings()["data"]["name"] == "file" and repeats != "draws":
        everywhere = repeated_rows(source.array("train/x"), source.array("test/x"))
        scored = everywhere[drawn.array("indices")[seen:]] if drawn else everywhere[-tested:]
        repeated = np.flatnonzero(scored)
    return Premises(repeated, repeats, tested, objections)


def of_saved(row: Mapping[str, str], file: CertificateFile) -> Premises:
    """It lists more repeats than its examples show, if they recur in data that it does not hold."""
    claim, objections, x = file.settings(), _is_doubted(row), file.array("x")
    repeated = file.array("repeated") if "repeated" in file else np.empty(0, int)
    if not np.isin(repeated, np.arange(len(x))).all():
        objections += ("the positions of its repeated inputs are out of range",)
    if claim.get("repeats") != "draws":
        repeated = np.union1d(repeated, np.flatnonzero(repeated_rows(x)))
    words = claim.get("words", {}).items()
    objections += tuple(f"{name} was {text!r}" for name, text in words if row[name] != text)
    return Premises(repeated, claim.get("repeats"), claim.get("tested", 0), objections)
