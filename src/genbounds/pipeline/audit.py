"""Audit certificates with what only the pipeline has: a config's plan, and the learners."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from genbounds.certificates.pick_to_learn.network import NetworkLearner, arithmetic
from genbounds.certificates.pick_to_learn.settings import PickSettings, with_optimizer
from genbounds.core.usercode import UserObject
from genbounds.networks.architectures import ARCHITECTURES
from genbounds.pipeline.analyses.certificates import CERTIFICATES
from genbounds.pipeline.build import build_plan
from genbounds.pipeline.config.load import load_file
from genbounds.pipeline.jobs import Plan
from genbounds.store.checkpoint import InitialFile
from genbounds.store.predictor import PredictorFile
from genbounds.verify.audit import Verdict, verdicts_on_files
from genbounds.verify.evidence import Learn


def verdicts_on_results(target: Path, draws: int) -> Iterator[Verdict]:
    return verdicts_on_files(target, draws, partial(_learner, None))


def verdicts_on_config(config: Path, draws: int) -> Iterator[Verdict]:
    """Provided that the results are those of that config."""
    plan = build_plan(load_file(config))
    for name, study in plan.studies.items():
        tables = plan.jobs[study.tables]
        if CERTIFICATES.name not in tables.settings["tables"]:
            continue
        if plan.finished(tables):
            yield from verdicts_on_files(plan.resolve(name), draws, partial(_learner, plan))
        else:
            reason = "it has no results for this config, its data and this code as they now are"
            yield Verdict("STALE", f"{name}: {reason}. First: genbounds run {config}")


def _learner(plan: Plan | None, file: PredictorFile) -> Learn | str:
    """A user's code runs only if their config names it, and never because a stored file does."""
    import torch

    stored, then = file.settings(), json.loads(file.attribute("arithmetic"))
    torch.set_num_threads(then["threads"])
    if arithmetic() != then:
        return f"it ran on {then['processor']} with {then['libraries']}, which round otherwise"
    jobs = [job for job in plan.jobs.values() if job.key == file.path.stem] if plan else []
    paths = {role: next(iter(files)) for job in jobs for role, files in job.files.items()}
    if any(
        "object" in stored.get(role, ()) and role not in paths for role in ("model", "optimizer")
    ):
        return "it needs your code: give verify the config"

    def part(role: str, kind: Any) -> Any:
        return msgspec.convert(
            stored[role] | ({"path": paths[role]} if role in paths else {}), kind
        )

    own = part("optimizer", UserObject) if "optimizer" in stored else None
    settings = with_optimizer(msgspec.convert(stored, PickSettings), own)
    architecture = part("model", ARCHITECTURES[stored["model"]["name"]])
    initial = file.input("initial", InitialFile).load(architecture)
    assert settings.training is not None
    return NetworkLearner(initial, settings.training, settings.rule.seed).learn
