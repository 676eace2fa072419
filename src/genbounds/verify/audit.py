"""A verdict for each row of a table of certificates, from the auditor of its family."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from genbounds.core.rounding import rounded
from genbounds.core.text import printable
from genbounds.verify.code_length import audit_code_length
from genbounds.verify.disagreement import audit_disagreement
from genbounds.verify.evidence import Auditor, Evidence, Finding, Trusted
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
    claim: str = ""
    """What a rigorous row certifies."""

    @property
    def is_unaudited(self) -> bool:
        return self.word == "skipped" and bool(self.claim)

    def __str__(self) -> str:
        return printable(f"{self.word:<10}{self.text}" + (f"; {self.claim}" if self.claim else ""))

    @property
    def failed(self) -> bool:
        return self.word in ("MISMATCH", "STALE")


def audit(evidence: Evidence, draws: int, rng: np.random.Generator) -> Finding:
    theorem, predictor = evidence.row["theorem"], evidence.row["predictor"]
    if (auditor := AUDITORS.get((theorem, predictor))) is None:
        return Finding([f"no theorem {theorem!r} is known for the predictor {predictor!r}"])
    return auditor(evidence, draws, rng)


def verdicts_on_files(
    target: Path, draws: int, trusted: Trusted | None = None
) -> Iterator[Verdict]:
    for found in find_rows(target):
        if isinstance(found, Fault):
            yield Verdict("STALE" if found.is_stale else "MISMATCH", f"{found.place}: {found.text}")
            continue
        try:
            verdict = _verdict(found, draws, trusted or Trusted())
        except Exception as error:  # the files may hold anything
            verdict = Verdict("MISMATCH", f"{found.place}: it cannot be checked: {error}")
        yield verdict


def _claim(row: Mapping[str, str]) -> str:
    """Rows of the first release do not have their subject and premises in words."""
    subject = row.get("subject") or f"the {row['predictor']} network"
    delta = float(row["delta"]) + float(row["delta_mc"])
    premises = row.get("premises") or "independent examples; a prior that saw none of them"
    return f"about {subject}; n = {float(row['n']):,.0f}; δ = {delta:.12g}; premises: {premises}"


def _verdict(found: Found, draws: int, trusted: Trusted) -> Verdict:
    row, place = found.row, found.place
    if found.faults:
        return Verdict("MISMATCH", f"{place}: {'; '.join(found.faults)}")
    if row["rigorous"].lower() != "true":
        return Verdict("skipped", f"{place}: no certificate ({row.get('note')})")
    evidence = found.evidence()
    evidence.trusted = trusted
    finding = audit(evidence, draws, np.random.default_rng())
    if finding.faults:
        return Verdict("MISMATCH", f"{place}: {'; '.join(finding.faults)}")
    stated = f"{place}: {rounded(float(row['certificate']), up=True)} ({row['theorem']})"
    if math.isnan(finding.fresh_certificate):
        reason = "its terms hold, but the predictor was not recorded, so no error was counted again"
        return Verdict("skipped", f"{stated}; {reason}", _claim(row))
    if evidence.gaps:
        text = f"{stated}; its terms and counts hold, but {evidence.gaps[0]}"
        return Verdict("skipped", text, _claim(row))
    source = "a recount gives" if row["theorem"] in COUNTED else "fresh draws give"
    fresh = f"{source} {rounded(finding.fresh_certificate, up=True)}"
    return Verdict("ok", "; ".join([stated, fresh, *dict.fromkeys(evidence.remarks)]), _claim(row))


def summary(verdicts: list[Verdict]) -> str:
    counts = Counter(verdict.word for verdict in verdicts)
    failed = sum(verdict.failed for verdict in verdicts)
    return f"{counts['ok']} verified, {failed} failed, {counts['skipped']} skipped."
