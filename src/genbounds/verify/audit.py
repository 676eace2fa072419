"""A verdict for each row of a table of certificates, from the auditor of its method."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from genbounds.core.rounding import rounded
from genbounds.core.text import printable
from genbounds.verify.evidence import Evidence, Finding, Trusted
from genbounds.verify.find import Fault, Found, find_rows
from genbounds.verify.registry import auditor_of
from genbounds.verify.risks import risk_of


class Verdict(NamedTuple):
    word: Literal["ok", "skipped", "MISMATCH", "STALE"]
    text: str
    claim: str = ""
    """This says what a rigorous row certifies."""

    @property
    def is_unaudited(self) -> bool:
        return self.word == "skipped" and bool(self.claim)

    def __str__(self) -> str:
        return printable(f"{self.word:<10}{self.text}" + (f"; {self.claim}" if self.claim else ""))

    @property
    def failed(self) -> bool:
        return self.word in ("MISMATCH", "STALE")


def audit(evidence: Evidence, draws: int, rng: np.random.Generator) -> Finding:
    auditor, risk = auditor_of(evidence.row), risk_of(evidence.claim)[1]
    if risk != "error" and not auditor.for_any_risk:
        return Finding([f"its theorem is about the error, and not about {risk}"])
    return auditor.audit(evidence, draws, rng)


def verdicts_on_files(
    target: Path, draws: int, trusted: Trusted | None = None
) -> Iterator[Verdict]:
    for found in find_rows(target):
        if isinstance(found, Fault):
            yield Verdict("STALE" if found.is_stale else "MISMATCH", f"{found.place}: {found.text}")
            continue
        try:
            verdict = _verdict(found, draws, trusted or Trusted())
        except Exception as error:  # The files may hold anything.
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
    fresh = f"{auditor_of(row).fresh} {rounded(finding.fresh_certificate, up=True)}"
    return Verdict("ok", "; ".join([stated, fresh, *dict.fromkeys(evidence.remarks)]), _claim(row))


def summary(verdicts: list[Verdict]) -> str:
    counts = Counter(verdict.word for verdict in verdicts)
    failed = sum(verdict.failed for verdict in verdicts)
    return f"{counts['ok']} verified, {failed} failed, {counts['skipped']} skipped."
