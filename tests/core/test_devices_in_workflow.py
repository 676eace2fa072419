"""Which jobs ask for a GPU and for how much else, and what a process has to load."""

import sys

import pytest
import torch
from library_support import needs_gpu
from support import plan_of, tiny

from genbounds.core.devices import NO_GPU
from genbounds.pipeline import costs

no_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
WIDE = tiny(data__dim=500, model__hidden=[10000], train__batch_size=64, sizes=[8192])


def devices(study, requested):
    return {job.stage: job.device for job in plan_of(study, device=requested).jobs.values()}


def test_only_jobs_that_gain_from_a_gpu_ask_for_one():
    assert set(devices(tiny(), "auto").values()) == {"cpu"}
    assert {s for s, d in devices(WIDE, "auto").items() if d != "cpu"} == {"train"}
    assert {s for s, d in devices(tiny(), "cuda").items() if d != "cpu"} == {"train"}
    assert set(devices(WIDE, "cpu").values()) == {"cpu"}


def test_resources_grow_with_the_study_and_on_a_retry():
    small, large = (
        next(job.cost for job in plan_of(study).jobs.values() if job.stage == "train")
        for study in (tiny(), WIDE)
    )
    assert small.threads < large.threads
    for resource in (costs.memory_mb, costs.runtime_minutes):
        assert resource(small, False, 1) < resource(large, False, 1) < resource(large, False, 2)


@no_gpu
def test_cuda_without_a_gpu_is_refused_before_any_job(project):
    project.configure(studies={"s": tiny()}, device="cuda")
    assert project.run(ok=False) == {}
    assert NO_GPU in project.output
    assert "Traceback" not in project.output


@needs_gpu
def test_the_workflow_on_a_gpu(project):
    study = tiny(analyses={"pac_bayes": {"epochs": 2}}, train__stop={"epochs": 3})
    project.run_study(study, device="cuda")
    assert project.stored(project.table("runs")["checkpoint"][0]).attribute("trainer") == "graphed"
    assert "ok " in project.genbounds("verify")


def test_planning_imports_no_heavy_library(project):
    code = "import sys, genbounds.pipeline.launch; print(*sys.modules)"
    loaded = set(project.call([sys.executable, "-c", code]).split())
    assert not loaded & {"torch", "seaborn", "matplotlib", "numba", "pandas"}
