"""A row of certificates with all that it rests on, from a results folder or from a saved file."""

import json
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from genbounds.core.arrays import Array, Examples, Predictor, Weights
from genbounds.core.errors import GenboundsError
from genbounds.core.lazy import one_pass
from genbounds.core.usercode import UserObject
from genbounds.store.certificate import CertificateFile, fingerprint
from genbounds.store.checkpoint import CheckpointFile
from genbounds.store.containment import in_cache
from genbounds.store.examples import DatasetFile, SampleFile
from genbounds.store.graph import WithGraph
from genbounds.store.hdf5 import Stored
from genbounds.verify import declared
from genbounds.verify.features import NotAtHand, feature_faults
from genbounds.verify.loss import Risk
from genbounds.verify.premises import Premises, of_cached, of_saved
from genbounds.verify.risks import risk_of
from genbounds.verify.tails import Limits
from genbounds.verify.units import Units, units_of

Result = TypeVar("Result")
Learn = Callable[[Examples], Predictor]
LearnerOf = Callable[[Stored], Learn | str]
"""It gives the learner of a network's picks for a replay, or the reason why it cannot."""


class Trusted(NamedTuple):
    """The auditor's own config supplies these. A stored file names no code and no other file."""

    learner: LearnerOf | None = None
    backbones: Mapping[str, str] = {}
    """These are the folders of the pretrained front ends, by the keys of their features."""
    losses: Mapping[str, UserObject] = {}
    """These are the user's own loss functions, by the keys of the claims about them."""
    examples: Examples | None = None
    """These are the user's examples, for a saved certificate that has only their fingerprint."""


class Finding(NamedTuple):
    faults: list[str]
    fresh_certificate: float = math.nan
    """The auditor's own count gives this share of the range. It is NaN if there was none."""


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
    labelled: Examples | None = None
    """The baseline comes from these, where the scored inputs have no labels."""
    shared: dict[Any, Any] = field(default_factory=dict)
    """This holds the costly results for the rows of the latest claim."""

    @cached_property
    def risk(self) -> Risk:
        own = self.trusted.losses.get(Path(self.row.get("claim", "")).stem)
        return risk_of(self.claim, own.load() if own else None)

    @cached_property
    def units(self) -> Units:
        return units_of(self.risk, self.scored)

    @property
    def part(self) -> int | None:
        """The row is about this stratum, or else about the whole risk."""
        return self.risk.parts.index(self.row["risk"]) if self.row.get("part_of") else None

    @property
    def is_given(self) -> bool:
        """Whether the file holds the predictions, in place of a predictor."""
        return self.row["predictor"] == "predictions"

    @property
    def is_recorded(self) -> bool:
        return self.file.is_chain() or "program" in self.file or "final/centres" in self.file

    @property
    def is_saved(self) -> bool:
        return isinstance(self.file, CertificateFile)

    @property
    def n(self) -> int:
        """Count the independent draws, which are rows or groups."""
        return self.scored.draws

    @property
    def repeated(self) -> int:
        return len(self.premises.repeated)

    def with_repeats(self, errors: int) -> int:
        return min(self.n, errors + self.repeated)

    def at_worst(self, losses: Array) -> Array:
        """Return the rows' losses as a theorem must count them."""
        return np.where(np.isin(np.arange(len(losses)), self.premises.repeated), 1.0, losses.T).T

    def number(self, column: str) -> float:
        return float(self.row[column] or "nan")

    def share(self, column: str) -> float:
        return self.risk.as_share(self.number(column))

    def own(self, limits: Limits) -> float:
        """Return the bound that this row is about."""
        return limits.whole if self.part is None else limits.by_stratum[self.part]

    def once(self, name: str, work: Callable[[], Result]) -> Result:
        """Do costly work once for a claim's rows, of which a balanced error has many."""
        files = self.file.path, self.estimate.path, self.row.get("claim") or ""
        if self.shared.get("files") != files:
            self.shared.clear()
            self.shared["files"] = files
        if name not in self.shared:
            self.shared[name] = work()
        result: Result = self.shared[name]
        return result

    def checked(self, outputs: Array) -> Array:
        """A saved risk must not leave out a class of the predictor's, even one with no rows."""
        # Predictions that name a class have one more column, for any unknown answer.
        columns = outputs.shape[1] - self.is_given
        if self.is_saved and columns > (self.risk.classes or columns):
            raise GenboundsError(f"it has {columns} classes, and its risk {self.risk.classes}")
        return outputs

    def _class_names(self) -> Sequence[Hashable] | None:
        if named := self.dataset or ("class_names" in self.file.attributes() and self.file):
            return json.loads(named.attribute("class_names", "[]")) or None
        return range(self.risk.classes or 0) if self.is_recorded else None

    def _risk_faults(self) -> Iterator[str]:
        risk, units, row = self.risk, self.units, self.row
        if (row.get("part_of") or row.get("risk", "error")) != risk.spelt:
            yield f"the declared risk is {risk.spelt}"
        elif row.get("part_of") and row["risk"] not in risk.parts:
            yield f"{row['risk']} is no part of {risk.spelt}"
        elif not risk.counted:  # Otherwise the losses tell how many rows count.
            n = units.n if self.part is None else units.counts[self.part]
            if self.number("n") != n:
                draws = f"{risk.per or ('group' if units.is_grouped else 'example')}s"
                yield f"n is {row['n']}, and the prior left {n} {draws} unseen"
        if (row.get("unit") or "example") != units.name:  # Earlier releases have no such column.
            yield f"it is about a new {units.name}, and its unit is {row.get('unit')!r}"
        yield from declared.label_faults(risk, self.labelled or self.scored)
        yield from declared.class_faults(risk, self._class_names())
        yield from declared.group_faults(units)

    def common_faults(self) -> Iterator[str]:
        yield from self.faults
        yield from self.premises.faults(self.row, self.risk)
        yield from self._risk_faults()
        try:
            yield from feature_faults(self.dataset, self.trusted.backbones) if self.dataset else ()
        except NotAtHand as reason:
            self.remarks.append(str(reason))
        if not self.number("candidate_nats") >= math.log(self.claim["candidates"]) - 1e-9:
            choices = f"{self.claim['candidates']:,}"
            yield f"candidate_nats does not pay for the {choices} declared choices"
        is_observed = not self.units.is_plain or 0 <= self.share("mc_error") <= 1
        if not (is_observed and self.number("candidate_nats") >= 0):
            yield "mc_error or candidate_nats is out of range"

    def mean_faults(self, column: str, by_stratum: Array, tolerance: float = 1e-9) -> Iterator[str]:
        """Hold a cell to the mean of the row's strata. It is empty if they all are."""
        known = by_stratum if self.part is None else by_stratum[[self.part]]
        known = known[~np.isnan(known)]
        due = self.risk.in_units(float(known.mean())) if len(known) else math.nan
        if not np.isclose(self.number(column), due, 0, tolerance * self.risk.width, True):
            yield f"{column} should be {due:.9f}"

    def delta_faults(self, delta: float, delta_mc: float) -> Iterator[str]:
        """Hold the row to the shares of δ that its method may spend."""
        stated = [self.number("delta"), self.number("delta_mc")]
        if not np.allclose(stated, [delta, delta_mc], rtol=1e-12, atol=0):
            yield "δ is not the declared one"
        if not (delta > 0 and 0 < self.number("confidence") <= 1 - sum(stated) + 1e-12):
            yield "the confidence does not count every share of δ"

    def limit_faults(self, owed_nats: float, limits: Limits) -> Iterator[str]:
        tail = self.row.get("tail")
        if tail != limits.tail and (tail or not self.units.is_plain):  # It is a newer column.
            yield f"its losses get the tail {limits.tail!r}, not {tail!r}"
        yield from self.arithmetic_faults(owed_nats, self.own(limits))

    def arithmetic_faults(self, owed_nats: float, share: float) -> Iterator[str]:
        """``share`` is the bound that the row's terms give, as a share of the range."""
        bound, width = self.risk.in_units(share), self.risk.width
        if not self.number("union_nats") >= owed_nats - 1e-9:
            yield f"the union bound costs {owed_nats:.6f} nats, not {self.row['union_nats']}"
        if not -1e-10 <= (self.number("certificate") - bound) / width <= 1e-6:
            yield f"its terms give the certificate {bound:.9f}, not {self.row['certificate']}"
        if "baseline" not in self.row:  # Earlier releases took the classes to be equally common.
            if "classes" not in self.claim:
                return
            baseline = 1 - 1 / self.claim["classes"]
        else:
            baseline = self.number("baseline")  # Rounding must not decide where the two are equal.
            yield from declared.baseline_faults(
                units_of(self.risk, self.labelled or self.scored), baseline
            )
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
    is_hold_out: bool = False
    """If so, its predictor never saw the scored rows, and so may choose those that count."""
    for_new_rows: bool = False
    """If so, with groups it can be about a new row."""
    takes_tokens: bool = False

    def finding(self, evidence: Evidence, draws: int, rng: np.random.Generator) -> Finding:
        """Audit a row, unless its theorem does not cover its risk."""
        risk = evidence.risk
        if risk.spelt != "error" and not self.for_any_risk:
            return Finding([f"its theorem is about the error, and not about {risk.spelt}"])
        if risk.counted and (evidence.units.is_grouped or not self.is_hold_out):
            return Finding([f"only a hold-out set of independent rows certifies {risk.spelt}"])
        if risk.group_cap and not self.for_new_rows:
            return Finding(["its theorem is about a new group, and not about a new row"])
        if risk.per and (not self.takes_tokens or evidence.is_given or evidence.file.is_chain()):
            return Finding(["its theorem or its predictor is none for a language model"])
        if evidence.scored.y.ndim != 1 + bool(risk.per):
            return Finding(["its examples do not have the labels that its risk needs"])
        if risk.name == "difference" and not evidence.is_given:
            return Finding(["a difference needs the predictions of two models"])
        return self.audit(evidence, draws, rng)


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
    scored, premises = dataset.test_set(one_pass()), of_cached(row, file, dataset, None)
    state = file.input("checkpoint", CheckpointFile).final_weights()
    evidence = Evidence(row, file.settings(), scored, state, file, file, premises, dataset)
    if file.inputs()["checkpoint"] != row["estimate"]:
        evidence.faults.append("the claim is about another network")
    return evidence


def own_state(file: Stored) -> Weights:
    """Return the weights of a file that holds a method's whole fit."""
    groups = [name for name in ("final", "fixed", "prior/mean") if name in file]
    return {name: array for group in groups for name, array in file.group(group).items()}


def scaled(examples: Examples, file: Stored) -> Examples:
    """Apply the predictor's first step, if it standardises its inputs."""
    if "scaling" not in file:
        return examples
    centre, spread = (file.array(f"scaling/{name}").astype(float) for name in ("centre", "spread"))
    gap = examples.x.astype(float) - centre
    x = np.divide(gap, spread, out=np.sign(gap), where=spread > 0)
    return replace(examples, x=x.astype(np.float32))


class NoExamples(GenboundsError):
    """This is a fault of the audit's arguments, and not of the certificate."""


def _fingerprinted(file: CertificateFile, given: Examples | None) -> Examples:
    if given is None:
        raise NoExamples(
            f"{file.path.name} holds only a fingerprint of its examples. Give them with --data, "
            "as an .npz file with the arrays x and y."
        )
    rows, form = file.array("positions"), file.json("form")
    if rows.max() < len(given.y):
        x, y = given.take(rows)
        if "shape" in form and x[0].size == math.prod(form["shape"]):
            x = x.reshape(len(x), *form["shape"]).astype(form["dtype"])
        y = y.reshape(len(y)) if y.size == len(y) else y
        is_real = risk_of(file.settings()).targets
        if fingerprint(x, y) == file.attribute("fingerprint"):
            return Examples(x, y.astype(float if is_real else int), file.array_if_any("groups"))
    raise NoExamples(
        f"The data does not have the fingerprint in {file.path.name}. Give the x and y that were "
        "certified, in their order."
    )


def saved_evidence(
    file: CertificateFile, row: Mapping[str, str], given: Examples | None = None
) -> Evidence:
    """That its prior and its scaling never saw the examples is the word of whoever saved it."""
    most = one_pass() if row["theorem"] == "hold_out" and "scaling" not in file else None
    scored = file.scored(most) if "x" in file else _fingerprinted(file, given)
    if scored.y.shape[:1] != scored.x.shape[:1] or scored.y.dtype.kind not in "if":
        raise GenboundsError("its examples do not have one class number each")
    ids = np.zeros(1) if scored.groups is None else scored.groups.reshape(len(scored.y))
    if not np.array_equal(numbers := np.unique(ids), np.arange(len(numbers))):
        raise GenboundsError("its groups are not numbered from 0")
    premises = of_saved(row, file, scored)
    remarks = ["how it encodes new inputs is not audited"] * ("encoding" in file)
    scored, state = scaled(scored, file), own_state(file)
    return Evidence(row, file.settings(), scored, state, file, file, premises, remarks=remarks)
