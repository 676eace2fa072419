"""A row of certificates with all that it rests on, from a results folder or from a saved file."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from genbounds.core.arrays import Examples, Predictor, Weights
from genbounds.core.errors import GenboundsError
from genbounds.core.repeats import count_shared
from genbounds.store.blueprint import WithBlueprint
from genbounds.store.certificate import CertificateFile, HoldOutFile
from genbounds.store.checkpoint import CheckpointFile, InitialFile
from genbounds.store.containment import in_cache
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.hdf5 import Stored
from genbounds.store.posterior import PosteriorFile
from genbounds.store.predictor import PredictorFile
from genbounds.verify.features import NotAtHand, feature_faults
from genbounds.verify.premises import Premises, of_cached, of_saved

Learn = Callable[[Examples], Predictor]
LearnerOf = Callable[[PredictorFile], Learn | str]
"""Gives the learner of a network's picks for a replay, or the reason why it cannot."""


class Trusted(NamedTuple):
    """What the auditor's own config supplies. A stored file names no code and no other file."""

    learner: LearnerOf | None = None
    backbones: Mapping[str, str] = {}
    """The folder of each pretrained front end, by the key of its features."""


class Finding(NamedTuple):
    faults: list[str]
    fresh_certificate: float = math.nan
    """What the auditor's own count of errors gives; NaN if the network could not be run."""


@dataclass
class Evidence:
    row: Mapping[str, str]
    claim: Mapping[str, Any]
    scored: Examples
    state: Weights
    """Of the network that never saw those: the prior's mean, or the one that is held out."""
    file: WithBlueprint
    """It says what the network computes, and holds any posterior."""
    estimate: Stored
    premises: Premises
    dataset: DatasetFile | None = None
    faults: list[str] = field(default_factory=list)
    """In how the files hang together."""
    remarks: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """What could not be checked, without which the row is not verified."""
    trusted: Trusted = field(default_factory=Trusted)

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
        """Given the shares that this family may spend."""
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
        if "baseline" not in self.row:  # it is from an earlier release, which took classes as even
            if "classes" not in self.claim:
                return
            baseline = 1 - 1 / self.claim["classes"]
        else:
            baseline = 1 - np.unique(self.scored.y, return_counts=True)[1].max() / self.n
            if not math.isclose(self.number("baseline"), baseline, abs_tol=1e-12):
                yield f"the baseline is {baseline:.6f}, not {self.row['baseline']}"
        if (
            self.row["vacuous"].lower()
            != str(is_vacuous := self.number("certificate") >= baseline).lower()
        ):
            yield f"vacuous should be {is_vacuous}"


class Auditor(Protocol):
    def __call__(self, evidence: Evidence, draws: int, rng: np.random.Generator) -> Finding: ...


def as_cells(row: Mapping[str, Any]) -> dict[str, str]:
    """A stored row, as a table has it."""
    cells = {name: "" if cell is None else str(cell) for name, cell in row.items()}
    return {"posterior": ""} | cells


def cached_evidence(results_dir: Path, row: Mapping[str, str]) -> Evidence:
    if row["theorem"] in ("pick_to_learn", "code_length"):
        return _of_predictor(results_dir, row)
    return (_of_posterior if row["posterior"] else _of_test_set)(results_dir, row)


def _of_predictor(results_dir: Path, row: Mapping[str, str]) -> Evidence:
    claimed = Stored(in_cache(results_dir, row["claim"]))
    file = claimed.input("predictor", PredictorFile)
    dataset, drawn = file.input("dataset", DatasetFile), file.input("sample", SampleFile)
    scored, premises = drawn.load(dataset.path), of_cached(row, claimed, dataset, drawn)
    state = file.group("final")
    evidence = Evidence(row, claimed.settings(), scored, state, file, file, premises, dataset)
    if claimed.inputs()["predictor"] != row["estimate"]:
        evidence.faults.append("the claim is about another predictor")
    if "indices" in drawn and len(np.unique(drawn.array("indices"))) < evidence.n:
        evidence.faults.append("the sample takes a row twice")
    return evidence


def _of_posterior(results_dir: Path, row: Mapping[str, str]) -> Evidence:
    file, claimed = (
        PosteriorFile(in_cache(results_dir, row["posterior"])),
        Stored(in_cache(results_dir, row["claim"])),
    )
    start = file.input("start", CheckpointFile)
    trained = start.input("checkpoint", CheckpointFile) if "checkpoint" in start.inputs() else start
    # What the prior saw is read from its own training job, not from the posterior's claim.
    seen: int = trained.settings().get("first", 0)
    if seen:
        state = trained.weights_after(start.attribute("epochs"))
    else:
        state = trained.input("initial", InitialFile).weights()
    estimate, drawn = (
        Stored(in_cache(results_dir, row["estimate"])),
        file.input("sample", SampleFile),
    )
    dataset = (file if "dataset" in file.inputs() else estimate).input("dataset", DatasetFile)
    scored = (sample := drawn.load(dataset.path)).take(slice(seen, None))
    premises = of_cached(row, claimed, dataset, drawn, seen)
    claim = claimed.settings()["claim"] | {"classes": claimed.settings()["classes"]}
    evidence = Evidence(row, claim, scored, state, file, estimate, premises, dataset)
    if row["prior"] != ("split" if seen else "initialisation"):
        evidence.faults.append(f"the prior saw {seen} examples, and is called {row['prior']!r}")
    if any(claimed.inputs()[name] != row[name] for name in ("posterior", "estimate")):
        evidence.faults.append("the claim is about another posterior")
    if trained.inputs()["sample"] != file.inputs()["sample"]:
        evidence.faults.append("the prior and the posterior come from different samples")
    if estimate.inputs()["posterior"] != row["posterior"]:
        evidence.faults.append("the errors were counted for another posterior")
    # A file's inputs may repeat by chance, and synthetic ones never do.
    if "indices" in drawn:
        if len(np.unique(drawn.array("indices"))) < len(sample.y):
            evidence.faults.append("the sample takes a row twice")
    elif seen and count_shared(scored.x, sample.x[:seen]):
        evidence.faults.append("some scored inputs are among the prior's")
    return evidence


def _of_test_set(results_dir: Path, row: Mapping[str, str]) -> Evidence:
    file = HoldOutFile(in_cache(results_dir, row["claim"]))
    dataset, checkpoint = (
        file.input("dataset", DatasetFile),
        file.input("checkpoint", CheckpointFile),
    )
    scored, premises = dataset.test_set(), of_cached(row, file, dataset, None)
    state = checkpoint.final_weights()
    evidence = Evidence(row, file.settings(), scored, state, file, file, premises, dataset)
    if file.inputs()["checkpoint"] != row["estimate"]:
        evidence.faults.append("the claim is about another network")
    return evidence


def saved_evidence(file: CertificateFile, row: Mapping[str, str]) -> Evidence:
    """That its prior never saw the examples is the word of whoever saved it."""
    groups = [name for name in ("final", "fixed", "prior/mean") if name in file]
    state = {name: array for group in groups for name, array in file.group(group).items()}
    scored = file.scored()
    if scored.y.shape != scored.x.shape[:1] or scored.y.dtype.kind != "i" or scored.y.min() < 0:
        raise GenboundsError("its examples do not have one class number each")
    return Evidence(row, file.settings(), scored, state, file, file, of_saved(row, file))
