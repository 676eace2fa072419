"""A row of certificates with all that it rests on, from a results folder or from a saved file."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from genbounds.core.arrays import Array, Examples, Predictor, Weights
from genbounds.core.errors import GenboundsError
from genbounds.store.certificate import CertificateFile
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.containment import in_cache
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.graph import WithGraph
from genbounds.store.hdf5 import Stored
from genbounds.verify.features import NotAtHand, feature_faults
from genbounds.verify.premises import Premises, of_cached, of_saved
from genbounds.verify.risks import Risk, risk_of

Learn = Callable[[Examples], Predictor]
LearnerOf = Callable[[Stored], Learn | str]
"""It gives the learner of a network's picks for a replay, or the reason why it cannot."""


class Trusted(NamedTuple):
    """The auditor's own config supplies these. A stored file names no code and no other file."""

    learner: LearnerOf | None = None
    backbones: Mapping[str, str] = {}
    """These are the folders of the pretrained front ends, by the keys of their features."""


class Finding(NamedTuple):
    faults: list[str]
    fresh_certificate: float = math.nan
    """The auditor's own count of errors gives this. It is NaN if the network could not be run."""


@dataclass
class Evidence:
    row: Mapping[str, str]
    claim: Mapping[str, Any]
    scored: Examples
    state: Weights
    """These are the weights of the deterministic predictor, or else of the prior's mean."""
    file: WithGraph
    """It says what the network computes, and holds any posterior."""
    estimate: Stored
    premises: Premises
    dataset: DatasetFile | None = None
    faults: list[str] = field(default_factory=list)
    """These are faults in how the files hang together."""
    remarks: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """These could not be checked, and without them the row is not verified."""
    trusted: Trusted = field(default_factory=Trusted)
    labels: Array | None = None
    """The baseline comes from these, where the scored inputs have none."""

    @property
    def risk(self) -> Risk:
        return risk_of(self.claim)[0]

    @property
    def is_saved(self) -> bool:
        return isinstance(self.file, CertificateFile)

    @property
    def n(self) -> int:
        return len(self.scored.y)

    @property
    def repeated(self) -> int:
        return len(self.premises.repeated)

    def with_repeats(self, errors: int) -> int:
        return min(self.n, errors + self.repeated)

    def number(self, column: str) -> float:
        return float(self.row[column] or "nan")

    def common_faults(self) -> Iterator[str]:
        yield from self.faults
        yield from self.premises.faults(self.row)
        if self.row.get("risk", "error") != (declared_risk := risk_of(self.claim)[1]):
            yield f"the declared risk is {declared_risk}"
        if self.labels is None and self.scored.y.min() < 0:
            yield "its examples do not have one class number each"
        try:
            yield from feature_faults(self.dataset, self.trusted.backbones) if self.dataset else ()
        except NotAtHand as reason:
            self.remarks.append(str(reason))
        if not self.number("candidate_nats") >= math.log(self.claim["candidates"]) - 1e-9:
            declared = f"{self.claim['candidates']:,}"
            yield f"candidate_nats does not pay for the {declared} declared choices"
        if self.number("n") != self.n:
            yield f"n is {self.row['n']}, and the prior left {self.n} examples unseen"
        if not (0 <= self.number("mc_error") <= 1 and self.number("candidate_nats") >= 0):
            yield "mc_error or candidate_nats is out of range"

    def delta_faults(self, delta: float, delta_mc: float) -> Iterator[str]:
        """Hold the row to the shares of δ that its method may spend."""
        stated = [self.number("delta"), self.number("delta_mc")]
        if not np.allclose(stated, [delta, delta_mc], rtol=1e-12, atol=0):
            yield "δ is not the declared one"
        if not (delta > 0 and 0 < self.number("confidence") <= 1 - sum(stated) + 1e-12):
            yield "the confidence does not count every share of δ"

    def arithmetic_faults(self, owed_nats: float, bound: float) -> Iterator[str]:
        if not self.number("union_nats") >= owed_nats - 1e-9:
            yield f"the union bound costs {owed_nats:.6f} nats, not {self.row['union_nats']}"
        if not -1e-10 <= self.number("certificate") - bound <= 1e-6:
            yield f"its terms give the certificate {bound:.9f}, not {self.row['certificate']}"
        if "baseline" not in self.row:  # Earlier releases took the classes to be equally common.
            if "classes" not in self.claim:
                return
            baseline = 1 - 1 / self.claim["classes"]
        else:
            labels = self.scored.y if self.labels is None else self.labels
            counts = np.sort(np.unique(labels, return_counts=True)[1])[::-1]
            baseline = self.risk.baseline(counts / len(labels))
            if not math.isclose(self.number("baseline"), baseline, abs_tol=1e-12):
                yield f"the baseline is {baseline:.6f}, not {self.row['baseline']}"
        if (
            self.row["vacuous"].lower()
            != str(is_vacuous := self.number("certificate") >= baseline).lower()
        ):
            yield f"vacuous should be {is_vacuous}"


class Auditor(NamedTuple):
    gather: Callable[[Path, Mapping[str, str]], Evidence]
    """It finds a row's evidence in a results folder."""
    audit: Callable[[Evidence, int, np.random.Generator], Finding]
    for_any_risk: bool = False
    fresh: str = "a recount gives"
    """This introduces the auditor's own figure."""


def as_cells(row: Mapping[str, Any]) -> dict[str, str]:
    """Spell a stored row as a table does."""
    cells = {name: "" if cell is None else str(cell) for name, cell in row.items()}
    return {"posterior": ""} | cells


def on_sample(results_dir: Path, row: Mapping[str, str]) -> Evidence:
    """Gather the evidence for a predictor that was fitted to the examples that it is scored on."""
    claimed = WithGraph(in_cache(results_dir, row["claim"]))
    if row["estimate"] not in claimed.inputs().values():
        raise GenboundsError("the claim is about another predictor")
    file = claimed if "final" in claimed else WithGraph(in_cache(results_dir, row["estimate"]))
    dataset, drawn = file.input("dataset", DatasetFile), file.input("sample", SampleFile)
    scored, premises = drawn.load(dataset.path), of_cached(row, claimed, dataset, drawn)
    state = file.group("final")
    evidence = Evidence(row, claimed.settings(), scored, state, file, file, premises, dataset)
    if "indices" in drawn and len(np.unique(drawn.array("indices"))) < evidence.n:
        evidence.faults.append("the sample takes a row twice")
    return evidence


def on_test_set(results_dir: Path, row: Mapping[str, str]) -> Evidence:
    """Gather the evidence for a trained network that is scored on the test set."""
    file = WithGraph(in_cache(results_dir, row["claim"]))
    dataset = file.input("dataset", DatasetFile)
    scored, premises = dataset.test_set(), of_cached(row, file, dataset, None)
    state = file.input("checkpoint", CheckpointFile).final_weights()
    evidence = Evidence(row, file.settings(), scored, state, file, file, premises, dataset)
    if file.inputs()["checkpoint"] != row["estimate"]:
        evidence.faults.append("the claim is about another network")
    return evidence


def saved_evidence(file: CertificateFile, row: Mapping[str, str]) -> Evidence:
    """That its prior never saw the examples is the word of whoever saved it."""
    groups = [name for name in ("final", "fixed", "prior/mean") if name in file]
    state = {name: array for group in groups for name, array in file.group(group).items()}
    scored = file.scored()
    if scored.y.shape != scored.x.shape[:1] or scored.y.dtype.kind != "i":
        raise GenboundsError("its examples do not have one class number each")
    return Evidence(row, file.settings(), scored, state, file, file, of_saved(row, file))
