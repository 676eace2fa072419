"""Certificates of deterministic predictors through the real workflow, and their audit."""

import csv
import json

import h5py
import numpy as np
import pytest
from support import Project, plan_of, tiny

from genbounds.core.errors import GenboundsError
from genbounds.pipeline.audit import verdicts_on_results
from genbounds.verify.audit import audit
from genbounds.verify.registry import cached_evidence

NET = """
from torch import nn
def net(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 6), nn.BatchNorm1d(6), nn.GELU(), nn.Linear(6, outputs))
"""
PICKS = {"growth": 0.4, "max_picks": 90, "epochs": 4}
STUDY = tiny(
    data={"name": "file", "path": "d.npz", "label": "y"},
    sizes=[700],
    train={"optimizer": "adam", "lr": 0.03, "loss": "softmax_ce", "stop": {"epochs": 9}},
    analyses={},
    cases={
        "kernel": {
            "analyses.pick_to_learn": PICKS | {"learner": "kernel", "grid": {"seeds": [0, 1]}},
            "analyses.disagreement": {},
        },
        "chain": {
            "analyses.pick_to_learn": PICKS | {"order": "nearest", "stops": [30, 60]},
            "analyses.code_length": {"dimension": 60, "epochs": 4, "delta": 0.025},
            "analyses.disagreement": {"surrogate": "code_length"},
        },
        "own": {
            "model": {"name": "net.py:net"},
            "analyses.pick_to_learn": PICKS | {"order": "random"},
        },
        "features": {
            "analyses.pick_to_learn": PICKS | {"front_end": {"name": "gradients", "cells": 2}}
        },
    },
)


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("deterministic"))
    x = np.random.default_rng(0).normal(size=(1000, 4)).astype(np.float32)
    np.savez(project.folder / "d.npz", x=x, y=x[:, :3].argmax(axis=1))
    (project.folder / "net.py").write_text(NET)
    project.run_study(STUDY)
    return project


def row_of(project, case, theorem):
    with (project.results / "s/tables/certificates.csv").open() as file:
        return next(k for k in csv.DictReader(file) if (k["case"], k["theorem"]) == (case, theorem))


def faults(project, row):
    return " ".join(
        audit(cached_evidence(project.results, row), 0, np.random.default_rng(0)).faults
    )


def test_every_row_passes_and_says_what_it_is_about(ran):
    printed = ran.genbounds("verify", "config.yaml")
    assert printed.endswith("10 verified, 0 failed, 0 skipped.\n")
    assert "not replayed" not in printed
    assert sum("give verify the config" in k.text for k in verdicts_on_results(ran.results, 1)) == 1
    table = ran.table("certificates")
    assert (table["test_error"] < table["certificate"]).all()
    assert set(table["predictor"]) == {"deterministic"}
    assert table.groupby("theorem")["subject"].first().nunique() == 3
    assert set(table.query("theorem == 'disagreement'")["confidence"]) == {0.955, 0.965}
    assert float(row_of(ran, "kernel", "pick_to_learn")["candidate_nats"]) == pytest.approx(
        np.log(8)
    )
    assert "Occam" in (ran.results / "index.html").read_text()


@pytest.mark.parametrize(
    ("case", "theorem", "column"),
    [
        ("kernel", "pick_to_learn", "picks"),
        ("kernel", "pick_to_learn", "errors"),
        ("chain", "pick_to_learn", "union_nats"),
        ("chain", "code_length", "bits"),
        ("chain", "code_length", "certificate"),
        ("kernel", "disagreement", "errors"),
        ("kernel", "disagreement", "delta"),
        ("chain", "disagreement", "surrogate_certificate"),
    ],
)
def test_a_smaller_term_is_caught(ran, case, theorem, column):
    row = row_of(ran, case, theorem)
    assert not faults(ran, row)
    assert faults(ran, row | {column: str(0.7 * float(row[column]))})


def swap_a_pick(file):
    picks = file["picks"]
    picks[-1] = np.setdiff1d(np.arange(700), picks)[0]


def flip_a_byte(file):
    file["code"][9] ^= 0xFF


def train_on_more(file):
    file["final/2.bias"][0] += 0.2


@pytest.mark.parametrize(
    ("case", "theorem", "edit", "said"),
    [
        ("kernel", "pick_to_learn", swap_a_pick, "the rule would"),
        ("chain", "pick_to_learn", train_on_more, "the picks alone give another predictor"),
        ("chain", "code_length", flip_a_byte, "bytes"),
    ],
)
def test_a_predictor_that_its_evidence_does_not_give_is_caught(
    ran, tmp_path, case, theorem, edit, said
):
    copy = ran.copy_to(tmp_path)
    with h5py.File(copy.results / row_of(ran, case, theorem)["estimate"], "r+") as file:
        edit(file)
    assert any(k.failed and said in k.text for k in verdicts_on_results(copy.results, 1))


def test_training_from_another_processor_is_not_called_a_mismatch(ran, tmp_path):
    copy = ran.copy_to(tmp_path)
    with h5py.File(copy.results / row_of(ran, "chain", "pick_to_learn")["estimate"], "r+") as file:
        file.attrs["arithmetic"] = json.dumps(
            json.loads(file.attrs["arithmetic"]) | {"processor": "Z80"}
        )
    (verdict,) = (k for k in verdicts_on_results(copy.results, 1) if "Z80" in k.text)
    assert verdict.word == "skipped"


def test_a_new_delta_searches_nothing_again():
    def searches(delta):
        plan = plan_of(
            tiny(analyses={k: {"delta": delta} for k in ("pick_to_learn", "code_length")})
        )
        return {job.key: job.stage for job in plan.jobs.values()}

    first, second = searches(0.01), searches(0.02)
    assert {first[k] for k in first.keys() - second} == {
        "certify",
        "tables",
        "figures",
        "report",
    }


@pytest.mark.parametrize(
    ("analyses", "message"),
    [
        ({"pick_to_learn": {"ridge": 1}}, "Set learner: kernel"),
        ({"pick_to_learn": {"front_end": {"name": "gradients"}}}, "is drawn on demand"),
        ({"pick_to_learn": {"grid": {"analyses.pick_to_learn.growth": [0.5]}}}, "not on the grid"),
        ({"disagreement": {"candidates": 3}, "pick_to_learn": {}}, "must pay for this choice too"),
        ({"disagreement": {"delta": 0.99}}, "must be below 1"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_training(analyses, message):
    with pytest.raises(GenboundsError, match=message):
        plan_of(tiny(analyses=analyses))


def test_a_stored_bandwidth_must_be_the_one_that_the_picks_give(ran, tmp_path):
    project = ran.copy_to(tmp_path)
    row = row_of(project, "kernel", "pick_to_learn")
    with h5py.File(project.results / row["estimate"], "r+") as file:
        file["final/bandwidth"][()] *= 100
    assert "give the bandwidth" in faults(project, row)


def test_a_number_that_was_edited_in_the_latex_table_is_a_mismatch(ran, tmp_path):
    project = ran.copy_to(tmp_path)
    latex = project.results / "s/tables/certificates.tex"
    latex.write_text(latex.read_text().replace("Predictor", "Model").replace("0.965", "0.995", 1))
    *_, verdict = verdicts_on_results(project.results, 1)
    assert verdict.failed
    assert "numbers in certificates.tex are not those" in verdict.text


def test_a_row_that_could_not_be_audited_fails_the_command(ran, tmp_path):
    project = ran.copy_to(tmp_path)
    with h5py.File(
        project.results / row_of(project, "own", "pick_to_learn")["estimate"], "r+"
    ) as file:
        del file["program"]
    printed = project.genbounds("verify", "config.yaml", ok=False)
    assert "9 verified, 0 failed, 1 skipped.\nCertificates that could not be audited" in printed


def test_a_row_cannot_name_a_file_outside_the_cache(ran):
    row = row_of(ran, "kernel", "pick_to_learn")
    with pytest.raises(GenboundsError, match="is not a file in the cache"):
        cached_evidence(ran.results, row | {"claim": f"../results/{row['claim']}"})
