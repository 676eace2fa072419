"""A verdict for each certificate that a config or a path refers to."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from genbounds.config.load import load_file
from genbounds.errors import GenboundsError
from genbounds.plan.build import build_plan
from genbounds.report.numbers import rounded
from genbounds.verify.audit import Audit
from genbounds.verify.find import Found, find_rows

FAILURES = ("MISMATCH", "STALE")
Verdict = tuple[str, str]


def verdicts_on_config(config: Path, draws: int) -> Iterator[Verdict]:
    plan = build_plan(load_file(config))
    for name, study in plan.studies.items():
        tables = plan.jobs[study.tables]
        if "certificates" not in tables.settings["tables"]:
            continue
        if plan.finished(tables):
            yield from verdicts_on_files(plan.resolve(name), draws)
        else:
            reason = "it has no results for this config, its data and this code as they now are"
            yield "STALE", f"{name}: {reason}. First: genbounds run {config}"


def verdicts_on_files(target: Path, draws: int) -> Iterator[Verdict]:
    return (_verdict(found, draws) for found in find_rows(target))


def _verdict(found: Found, draws: int) -> Verdict:
    row, place = found.row, f"{found.table.parents[1].name}, line {found.line}"
    if row["rigorous"].lower() != "true":
        return "skipped", f"{place}: no certificate ({row.get('note')})"
    try:
        audit = Audit(found.results_dir, row)
        faults = audit.mismatches(draws, np.random.default_rng())
    except (GenboundsError, KeyError, ValueError) as error:
        faults = [f"it cannot be checked: {error}"]
    if faults:
        return "MISMATCH", f"{place}: {'; '.join(faults)}"
    stated, fresh = (
        rounded(value, up=True) for value in (float(row["certificate"]), audit.fresh_certificate)
    )
    return "ok", f"{place}: {stated} ({row['theorem']}); fresh draws give {fresh}"


def summary(words: list[str]) -> str:
    counts = Counter(words)
    failed = sum(counts[word] for word in FAILURES)
    return f"{counts['ok']} verified, {failed} failed, {counts['skipped']} skipped."
