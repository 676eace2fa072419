"""Front ends in a plan, and the grid that pays for their choice."""

import pytest
from support import plan_of, tiny

from genbounds.pipeline.settings.messages import ConfigError


def study(front_end="gradients", **changes):
    return tiny(**{"data": "mnist", "model__front_end": front_end} | changes)


def keys(study, stage):
    return {job.key for job in plan_of(study).jobs.values() if job.stage == stage}


def test_features_are_shared_by_heads_and_seeds_and_a_new_front_end_trains_anew():
    varied = study(seeds=[0, 1], sweep={"model.hidden": [[], [8]]})
    assert keys(varied, "features") == keys(study(), "features")
    other = study({"name": "gradients", "power": 1})
    for stage in ("features", "train", "measure"):
        assert keys(other, stage).isdisjoint(keys(study(), stage))


GRID = {
    "model.front_end.name": ["gradients", "scattering"],
    "model.front_end.octaves": [1, 2, 3],
    "model.hidden": [[], [24]],
    "train.lr": ["1e-1", 1],
    "seeds": [0, 1],
}


def test_fault_7_the_whole_grid_is_paid_for_though_one_point_runs():
    plan = plan_of(study(analyses={"pac_bayes": {"grid": GRID, "candidates": 5}}))
    paid = [job.settings["candidates"] for job in plan.jobs.values() if job.stage == "certify"]
    assert paid == [5 * 2 * 3 * 2 * 2 * 2] * 2


def test_fault_7_what_the_study_varies_beside_the_grid_is_paid_for_too():
    sweep = {"model.hidden": [[], [24]], "train.batch_size": [1, 2, 3]}
    grid = {"model.hidden": [[], [24], [48], [96], [200]]}
    plan = plan_of(study(sweep=sweep, seeds=[0, 1], analyses={"pac_bayes": {"grid": grid}}))
    claims = [job.settings for job in plan.jobs.values() if job.stage == "certify"]
    assert [claim["candidates"] for claim in claims] == [5 * 3 * 2] * 24


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"data": "hyperspheres"}, "is drawn on demand"),
        ({"front_end": "scatering"}, "Did you mean 'scattering'"),
        ({"front_end": {"name": "gradients", "octaves": 2}}, "only scattering"),
        ({"front_end": {"name": "gradients", "cells": 29}}, "28 pixels a side"),
        ({"model__init": "zeros"}, "never learn"),
        ({"seeds": [2], "analyses": {"pac_bayes": {"grid": GRID}}}, "uses 2, which is not on"),
        ({"front_end": None, "analyses": {"pac_bayes": {"grid": GRID}}}, "uses null, which"),
        ({"analyses": {"pac_bayes": {"grid": {"model.kernel": [3]}}}}, "uses null, which"),
        ({"model__hidden": [9], "analyses": {"pac_bayes": {"grid": GRID}}}, "not on the grid"),
        ({"analyses": {"pac_bayes": {"grid": {"model.hiden": [1]}}}}, "mean 'model.hidden'"),
    ],
)
def test_bad_settings_are_refused(changes, words):
    with pytest.raises(ConfigError, match=words):
        plan_of(study(**changes))


def test_features_beyond_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr("genbounds.pipeline.data_jobs.MAX_STREAMED", 10**8)
    with pytest.raises(ConfigError, match="over the limit"):
        plan_of(study(front_end={"name": "scattering", "cells": 14}))
