"""A verdict for each row of a table of certificates, from the auditor of its family."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from genbounds.core.errors import GenboundsError
from genbounds.core.rounding import rounded
from genbounds.verify.evidence import Auditor, Evidence, Finding
from genbounds.verify.find import Found, find_rows
from genbounds.verify.formulas import FIRST_ORDER, THEOREMS
from genbounds.verify.hold_out import audit_hold_out
from genbounds.verify.pac_bayes import audit_pac_bayes

AUDITORS: dict[tuple[str, str], Auditor] = {
    **{(theorem, "stochastic"): audit_pac_bayes for theorem in THEOREMS},
    **{(theorem + FIRST_ORDER, "majority vote"): audit_pac_bayes for theorem in THEOREMS},
    ("hold_out", "prior mean"): audit_hold_out,
}
"""By theorem and predictor."""


class Verdict(NamedTuple):
    word: Literal["ok", "skipped", "MISMATCH", "STALE"]
    text: str

    @property
    def failed(self) -> bool:
        return self.word in ("MISMATCH", "STALE")


def audit(
    results_dir: Path, row: Mapping[str, str], draws: int, rng: np.random.Generator
) -> Finding:
    theorem, predictor = row["theorem"], row["predictor"]
    if (auditor := AUDITORS.get((theorem, predictor))) is None:
        return Finding([f"no theorem {theorem!r} is known for the predictor {predictor!r}"])
    return auditor(Evidence(results_dir, row), draws, rng)


def verdicts_on_files(target: Path, draws: int) -> Iterator[Verdict]:
    return (_verdict(found, draws) for found in find_rows(target))


def _verdict(found: Found, draws: int) -> Verdict:
    row, place = found.row, f"{found.table.parents[1].name}, line {found.line}"
    if row["rigorous"].lower() != "true":
        return Verdict("skipped", f"{place}: no certificate ({row.get('note')})")
    try:
        finding = audit(found.results_dir, row, draws, np.random.default_rng())
    except (GenboundsError, KeyError, ValueError) as error:
        finding = Finding([f"it cannot be checked: {error}"])
    if finding.faults:
        return Verdict("MISMATCH", f"{place}: {'; '.join(finding.faults)}")
    stated = rounded(float(row["certificate"]), up=True)
    fresh = rounded(finding.fresh_certificate, up=True)
    return Verdict("ok", f"{place}: {stated} ({row['theorem']}); fresh draws give {fresh}")


def summary(verdicts: list[Verdict]) -> str:
    counts = Counter(verdict.word for verdict in verdicts)
    failed = sum(verdict.failed for verdict in verdicts)
    return f"{counts['ok']} verified, {failed} failed, {counts['skipped']} skipped."
