"""A verdict for each row of a table of certificates, from the auditor of its family."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from genbounds.core.errors import GenboundsError
from genbounds.core.rounding import rounded
from genbounds.verify.code_length import audit_code_length
from genbounds.verify.disagreement import audit_disagreement
from genbounds.verify.evidence import Auditor, Evidence, Finding, LearnerOf
from genbounds.verify.find import Fault, Found, find_rows
from genbounds.verify.formulas import FIRST_ORDER, THEOREMS
from genbounds.verify.hold_out import audit_prior_mean, audit_test_set
from genbounds.verify.pac_bayes import audit_pac_bayes
from genbounds.verify.pick_to_learn import audit_pick_to_learn

AUDITORS: dict[tuple[str, str], Auditor] = {
    **{(theorem, "stochastic"): audit_pac_bayes for theorem in THEOREMS},
    **{(theorem + FIRST_ORDER, "majority vote"): audit_pac_bayes for theorem in THEOREMS},
    ("hold_out", "prior mean"): audit_prior_mean,
    ("hold_out", "deterministic"): audit_test_set,
    ("hold_out", "noisy"): audit_test_set,
    ("pick_to_learn", "deterministic"): audit_pick_to_learn,
    ("code_length", "deterministic"): audit_code_length,
    ("disagreement", "deterministic"): audit_disagreement,
}
"""By theorem and predictor."""


COUNTED = ("pick_to_learn", "code_length", "disagreement")


class Verdict(NamedTuple):
    word: Literal["ok", "skipped", "MISMATCH", "STALE"]
    text: str

    @property
    def failed(self) -> bool:
        return self.word in ("MISMATCH", "STALE")


def audit(evidence: Evidence, draws: int, rng: np.random.Generator) -> Finding:
    theorem, predictor = evidence.row["theorem"], evidence.row["predictor"]
    if (auditor := AUDITORS.get((theorem, predictor))) is None:
        return Finding([f"no theorem {theorem!r} is known for the predictor {predictor!r}"])
    return auditor(evidence, draws, rng)


def verdicts_on_files(
    target: Path, draws: int, learner: LearnerOf | None = None
) -> Iterator[Verdict]:
    return (_verdict(found, draws, learner) for found in find_rows(target))


def _verdict(found: Found | Fault, draws: int, learner: LearnerOf | None) -> Verdict:
    if isinstance(found, Fault):
        return Verdict("STALE" if found.is_stale else "MISMATCH", f"{found.place}: {found.text}")
    row, place = found.row, found.place
    if found.faults:
        return Verdict("MISMATCH", f"{place}: {'; '.join(found.faults)}")
    if row["rigorous"].lower() != "true":
        return Verdict("skipped", f"{place}: no certificate ({row.get('note')})")
    try:
        evidence = found.evidence()
        evidence.learner = learner
        finding = audit(evidence, draws, np.random.default_rng())
    except (GenboundsError, KeyError, ValueError, AttributeError, RuntimeError) as error:
        finding = Finding([f"it cannot be checked: {error}"])
    if finding.faults:
        return Verdict("MISMATCH", f"{place}: {'; '.join(finding.faults)}")
    stated = f"{place}: {rounded(float(row['certificate']), up=True)} ({row['theorem']})"
    if math.isnan(finding.fresh_certificate):
        reason = "its terms hold, but the predictor was not recorded, so no error was counted again"
        return Verdict("skipped", f"{stated}; {reason}")
    if evidence.gaps:
        return Verdict("skipped", f"{stated}; its terms and counts hold, but {evidence.gaps[0]}")
    source = "a recount gives" if row["theorem"] in COUNTED else "fresh draws give"
    fresh = f"{source} {rounded(finding.fresh_certificate, up=True)}"
    cautions = ["its note has a caution"] if "Caution:" in row.get("note", "") else []
    return Verdict("ok", "; ".join([stated, fresh, *evidence.remarks, *cautions]))


def summary(verdicts: list[Verdict]) -> str:
    counts = Counter(verdict.word for verdict in verdicts)
    failed = sum(verdict.failed for verdict in verdicts)
    return f"{counts['ok']} verified, {failed} failed, {counts['skipped']} skipped."
