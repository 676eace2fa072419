"""Audit a config's certificates, provided that the results are those of that config."""

from collections.abc import Iterator
from pathlib import Path

from genbounds.pipeline.analyses.certificates import CERTIFICATES
from genbounds.pipeline.build import build_plan
from genbounds.pipeline.config.load import load_file
from genbounds.verify.audit import Verdict, verdicts_on_files


def verdicts_on_config(config: Path, draws: int) -> Iterator[Verdict]:
    plan = build_plan(load_file(config))
    for name, study in plan.studies.items():
        tables = plan.jobs[study.tables]
        if CERTIFICATES.name not in tables.settings["tables"]:
            continue
        if plan.finished(tables):
            yield from verdicts_on_files(plan.resolve(name), draws)
        else:
            reason = "it has no results for this config, its data and this code as they now are"
            yield Verdict("STALE", f"{name}: {reason}. First: genbounds run {config}")
