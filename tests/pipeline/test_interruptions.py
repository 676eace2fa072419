"""Kills, rival workflows and damaged files."""

import time

import numpy as np
import pytest
from support import Project, kill_group, tiny, wait_until

pytestmark = pytest.mark.workflow


def long_study(epochs):
    train = {"lr": 0.01, "batch_size": 1, "shuffle": True, "stop": {"epochs": epochs}}
    return tiny(model__hidden=[256], sizes=[4096], train=train, analyses={})


def final_weights(project):
    return project.stored(project.table("runs")["checkpoint"][0]).group("final")


def saved_state(project):
    return [path.stat().st_mtime_ns for path in project.results.glob("cache/resume/*.h5")]


@pytest.mark.parametrize(
    ("kills", "epochs"), [(3, 150), pytest.param(20, 900, marks=pytest.mark.slow)]
)
def test_killed_runs_end_with_the_same_weights(tmp_path, kills, epochs):
    calm, troubled = Project(tmp_path / "calm"), Project(tmp_path / "troubled")
    for project in (calm, troubled):
        project.configure(studies={"s": long_study(epochs)}, checkpoint_seconds=0)
    calm.run(cores=1)
    rng = np.random.default_rng(0)
    for kill in range(kills):
        before, process = saved_state(troubled), troubled.start(cores=1)
        try:
            if kill % 3 == 0:  # at any moment of the start
                time.sleep(rng.uniform(0.5, 3))
            else:  # in training, often in the middle of a save
                wait_until(lambda before=before: saved_state(troubled) not in ([], before))
                time.sleep(rng.uniform(0, 0.2))
            assert process.poll() is None
        finally:
            kill_group(process)
    states = troubled.genbounds("status", "config.yaml").splitlines()
    assert ["train", "0", "0", "1", "0"] in [line.split() for line in states]
    troubled.run(cores=1)
    assert "resuming after epoch" in troubled.output
    np.testing.assert_equal(final_weights(troubled), final_weights(calm))
    assert not saved_state(troubled)


def test_two_workflows_share_a_results_folder(project):
    project.configure("a.yaml", studies={"a": long_study(100)})
    project.configure("b.yaml", studies={"b": long_study(100) | {"seeds": [0, 1]}})
    processes = [project.start(config=f"{n}.yaml", log=f"{n}.log", cores=1) for n in "ab"]
    assert [process.wait(300) for process in processes] == [0, 0]
    logs = "".join((project.folder / f"{name}.log").read_text() for name in "ab")
    assert logs.count("rule train:") == 2
    assert project.table("runs", "a").equals(project.table("runs", "b")[:1])
    for path in project.results.glob("cache/train/*"):
        assert np.isfinite(project.stored(path).group("final")["0.weight"]).all()


def test_a_truncated_checkpoint_stops_the_run_until_it_is_deleted(project):
    project.run_study(tiny())
    before = project.table("runs")
    checkpoint = project.results / before["checkpoint"][0]
    checkpoint.write_bytes(checkpoint.read_bytes()[:3000])
    project.configure(studies={"s": tiny(analyses={"s_prime": {"slices": False}})})
    project.run(ok=False)
    assert f"{checkpoint.name}: it is truncated" in project.output
    assert not (project.results / "s/tables/s_prime.csv").exists()
    checkpoint.unlink()
    assert project.run()["train"] == 1
    assert project.table("runs").equals(before)
