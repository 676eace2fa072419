"""What surrounds a stage's script: edits in mid-run, and users' files that share its name."""

import sys
from dataclasses import replace

import pytest
from pydantic import BaseModel, ConfigDict
from support import ROOT, plan_of, tiny

from genbounds.core.errors import GenboundsError
from genbounds.core.runtime import Runtime
from genbounds.pipeline.running import RunningJob, check_unchanged

ROWS, OTHER_ROWS = "a,y\n" + "1,0\n2,1\n" * 30, "a,y\n" + "3,0\n2,1\n" * 30


@pytest.fixture
def file(tmp_path):
    (tmp_path / "d.csv").write_text(ROWS)
    return tmp_path / "d.csv"


@pytest.fixture
def plan(file):
    data = {"name": "file", "path": str(file), "label": "y"}
    return plan_of(tiny(data=data), results_dir=str(file.with_name("results")))


def job_of(plan, stage):
    return next(job for job in plan.jobs.values() if job.stage == stage)


def test_a_job_refuses_a_file_that_changed_after_planning(project, plan, file):
    job = job_of(plan, "dataset")
    (project.folder / "plan.json").write_text(plan.dumps())
    script, output = ROOT / "scripts/dataset.py", plan.resolve(job.path)
    command = [sys.executable, script, "plan.json", job.key]
    file.write_text(OTHER_ROWS)
    assert "d.csv has changed since the workflow started" in project.call(command, ok=False)
    assert not output.exists()
    file.write_text(ROWS)
    project.call(command)
    assert output.exists()


def test_a_result_cannot_be_saved_if_a_file_changed_while_the_job_ran(plan, file):
    job = RunningJob(plan, job_of(plan, "dataset"), None, Runtime())
    assert job.origin()["stage"] == "dataset"
    file.write_text(OTHER_ROWS)
    with pytest.raises(GenboundsError, match="has changed since the workflow started"):
        job.origin()


def test_settings_may_be_a_pydantic_model_that_knows_none_of_the_parts(plan):
    class Start(BaseModel):
        model_config = ConfigDict(extra="forbid", strict=True)
        seed: int
        widths: tuple[int, ...]

    planned = job_of(plan, "initialise")
    planned = replace(planned, settings=planned.settings | {"widths": [2, 3]})
    job = RunningJob(plan, planned, None, Runtime())
    assert job.has("model")
    assert job.settings_as(Start) == Start(seed=0, widths=(2, 3))


def test_a_job_refuses_other_code_than_was_planned(plan):
    with pytest.raises(GenboundsError, match="code of the stage train has changed"):
        check_unchanged(replace(job_of(plan, "train"), code="earlier"))


def test_the_scripts_do_not_hide_a_users_files_of_the_same_names(project):
    (project.folder / "dataset.py").write_text("INPUTS = 6\n")
    (project.folder / "train.py").write_text("WIDTH = 3\n")
    (project.folder / "initialise.py").write_text(
        "from torch import nn\nfrom dataset import INPUTS\nfrom train import WIDTH\n"
        "def net(): return nn.Sequential(nn.Linear(INPUTS, WIDTH), nn.Linear(WIDTH, 2))\n"
    )
    study = tiny(model={"name": f"{project.folder}/initialise.py:net"})
    path = job_of(plan_of(study), "initialise").path
    project.configure(studies={"s": study})
    assert project.run(f"results/{path}") == {"initialise": 1}
    assert project.stored(path).array("initial/0.weight").shape == (3, 6)
