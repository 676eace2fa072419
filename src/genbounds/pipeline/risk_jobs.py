"""A study's risk, fitted to its data and its model, as the jobs get it."""

from typing import NamedTuple

from genbounds.pipeline.job_maker import JobMaker, Part
from genbounds.pipeline.planner import DataSize
from genbounds.pipeline.settings.study import Experiment
from genbounds.task.real_risks import OnTargets
from genbounds.task.risks import ERROR, Bounded, Risk


class PlannedRisk(NamedTuple):
    risk: Risk
    parts: list[Part]
    """The default risk has none, so that the keys of users' stored jobs stay as they are."""


def plan_risk(maker: JobMaker, study: Experiment, size: DataSize, outputs: int) -> PlannedRisk:
    risk, contents = study.risk, None
    if isinstance(risk, OnTargets) and risk.target_range and risk.scaled is None:
        risk = risk.planned(scaled=not study.checkpoints)
    if isinstance(risk, Bounded):
        code, contents = maker.own_code("risk.name", risk.name)
        risk = risk.planned(path=code.path, object=code.object)
    with maker.about("risk"):
        risk = risk.for_outputs(outputs, size.class_names or range(size.classes))
        risk.check_group(size.largest_group)
    return PlannedRisk(risk, [] if risk == ERROR else [Part("risk", risk.stored(), contents)])
