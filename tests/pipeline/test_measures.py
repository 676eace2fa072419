"""The analyses `measures` and `over_time`, and the ranking of a study."""

import pandas as pd
import pytest
from support import Project, plan_of, tiny

import genbounds
from genbounds.pipeline.settings.messages import ConfigError
from genbounds.report.ranking import SCORES

OWN = """
def negative_loss(model, x, y, loss):
    return -loss(model(x), y)


def wrong(model, data):
    return 0
"""
BOUNDS = {"bounds": ["path_norm"], "margin_rules": ["target"], "gamma": 1}
CERTIFIED = {"pac_bayes": {"epochs": 1, "mc_draws": 200, "prior": "split"}, "hold_out": {}}


def keys(study, stage):
    return {job.key for job in plan_of(study).jobs.values() if job.stage == stage}


def over_time(epochs, **changes):
    analyses = {"margin_bounds": BOUNDS, "measures": {"names": ["fro_dist", "params"]}, **CERTIFIED}
    return tiny(train__stop={"epochs": epochs}, analyses=analyses, **changes)


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("timed"))
    study = over_time(4, train__snapshots=[2], analyses__over_time={}, analyses__trajectory={})
    project.configure(studies={"s": study, "short": over_time(2)})
    project.jobs = project.run()
    return project


@pytest.mark.workflow
@pytest.mark.parametrize(
    ("table", "column"),
    [("runs", "test_error"), ("bounds", "value"), ("certificates", "certificate")],
)
def test_a_snapshot_gives_what_a_shorter_training_would(timed, table, column):
    rows = timed.table(f"{table}_over_time")
    assert set(rows["epoch"]) == {2, 4}
    for epoch, study in ((2, "short"), (4, "s")):
        expected = sorted(timed.table(table, study)[column])
        assert sorted(rows[rows["epoch"] == epoch][column]) == pytest.approx(expected)


@pytest.mark.workflow
def test_measures_over_time_come_from_one_training_and_have_a_figure(timed):
    rows = timed.table("measures")
    assert list(rows["epoch"]) == [2, 2, 4, 4]
    assert rows[:2].equals(timed.table("measures", "short"))
    assert timed.jobs["train"] == 4  # for each study, the network and its prior
    assert [k.parts[-3] for k in timed.results.glob("*/figures/over_time.png")] == ["s"]


@pytest.mark.workflow
def test_three_analyses_share_one_row_of_errors_for_each_epoch(timed):
    errors = ["train_error", "test_error"]
    rows, ends = timed.table("trajectory"), [timed.table("runs", k) for k in ("short", "s")]
    assert list(rows["passes"]) == list(timed.table("runs_over_time")["epoch"]) == [2, 4]
    assert rows[errors].to_numpy().tolist() == [list(end.loc[0, errors]) for end in ends]


@pytest.mark.workflow
def test_certificates_over_time_are_audited(timed, tmp_path):
    assert "16 verified" in timed.genbounds("verify", "results/s", "--draws", "500")
    copy = timed.copy_to(tmp_path)
    table = copy.results / "s" / "tables" / "certificates_over_time.csv"
    table.write_text(table.read_text().replace("32,0,2,", "32,0,3,", 1))
    assert "epoch is '3'" in copy.genbounds("verify", "results/s", "--draws", "500", ok=False)


@pytest.mark.workflow
def test_a_sweep_is_ranked_as_a_whole_and_an_own_measure_trains_nothing(project):
    (project.folder / "own.py").write_text(OWN)
    analyses = {"measures": {"names": ["path_norm"]}, "margin_bounds": BOUNDS, "scorecard": {}}
    study = tiny(sizes=[8, 128], seeds=[0, 1, 2, 3], data__test_size=4000, analyses=analyses)
    study["sweep"] = {"train.lr": [0.05, 0.2]}
    project.run_study(study)
    study["analyses"]["measures"] = {
        "names": ["path_norm", "params"],
        "own": "own.py:negative_loss",
    }
    assert project.run_study(study) == {"own_measure": 16, "tables": 1, "figures": 1, "report": 1}

    run = ["m", "seed", "train.lr"]
    wide = project.table("measures").pivot(index=run, columns="measure", values="value")
    frame = project.table("runs").merge(wide.reset_index(), on=run)
    frame["gap"] = frame["test_error"] - frame["train_error"]
    names = ["params", "negative_loss"]
    expected = genbounds.scorecard(frame, "gap", names, ["m", "train.lr"], 4000).set_index(
        "measure"
    )
    ranking = project.table("ranking").set_index("measure")
    further = {"path_norm", "path_norm (measure)", "1/√m (baseline)", "negative_loss/√m"}
    assert set(ranking.index) == {*names, *further}
    pd.testing.assert_frame_equal(
        ranking.loc[names, list(SCORES)], expected.loc[names, list(SCORES)]
    )
    assert ranking["environments"]["params"] >= 2
    assert set(project.table("environments")["varied_setting"]) >= {"m"}
    assert (
        project.table("scorecard")
        .query("bound == 'negative_loss'")["share_below_chance"]
        .isna()
        .all()
    )


def test_costly_groups_are_cached_apart():
    def jobs(*names):
        return keys(tiny(analyses={"measures": {"names": list(names)}}), "complexity")

    assert jobs("params") == jobs("fro_dist", "mixup_error")
    assert (
        jobs("params")
        < jobs("params", "hessian_top")
        < keys(tiny(analyses={"measures": {}}), "complexity")
    )


def test_a_grid_pays_for_the_epochs_too():
    def choices(**more):
        analyses = {"pac_bayes": {"grid": {"train.lr": [0.1, 0.2]}}, **more}
        plan = plan_of(tiny(train__snapshots=[1, 2], analyses=analyses))
        return {j.settings["candidates"] for j in plan.jobs.values() if j.stage == "certify"}

    assert (choices(), choices(over_time={})) == ({2}, {6})


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"analyses": {"measures": {"own": ["own.py:wrong"]}}}, "wrong asks for 'data'"),
        ({"analyses": {"margin_bounds": {"bounds": ["own.py:wrong"]}}}, "wrong asks for 'data'"),
        ({"analyses": {"measures": {"names": ["own.py:wrong"]}}}, "List it under own"),
        ({"analyses": {"measures": {"own": ["own.py:params"]}}}, "two measures are called"),
        ({"analyses": {"over_time": {}}}, "train.snapshots"),
        ({"data": "deformed-mnist", "analyses": {"pac_bayes": {}}}, "not independent"),
        ({"data": "deformed-mnist", "analyses": {"code_length": {}}}, "not independent"),
        ({"data": "deformed-mnist", "model__front_end": "gradients"}, "made on demand"),
        ({"data": "mnist", "model": {"name": "cnn", "width": 4}}, "go together"),
    ],
)
def test_refused_before_any_training(changes, words, tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(OWN)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ConfigError, match=words):
        plan_of(tiny(**changes))


def test_deformed_mnist_has_any_size_and_no_guarantee():
    plan = plan_of(tiny(data="deformed-mnist", sizes=[100, 2_000_000]))
    settings = {
        stage: [j.settings for j in plan.jobs.values() if j.stage == stage]
        for stage in ("sample", "bounds")
    }
    assert [(k["pool_size"], k["replacement"]) for k in settings["sample"]] == [
        (960_000, False),
        (2_040_000, False),
    ]
    assert [k["with_guarantee"] for k in settings["bounds"]] == [False, False]


def test_width_and_depth_name_the_same_network_as_channels():
    first, second = (
        keys(tiny(data="mnist", model={"name": "cnn", **sizes}), "train")
        for sizes in ({"width": 4, "depth": 2}, {"channels": [4, 4]})
    )
    assert first == second
