"""The GPU paths, on a stand-in device and, where there is one, on a GPU."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from library_support import needs_gpu
from support import ROOT, tiny

HERE = Path(__file__).parent
ABSENT = ("snakemake", "yaml", "pandas", "tqdm", "pytest", "matplotlib")
IN_STAND_IN = (
    f"import sys; sys.path.insert(0, {str(HERE)!r}); import torch; from stand_in import *\n"
)


def test_the_one_command_passes_on_the_stand_in_with_few_libraries(project):
    code = f"import runpy, sys; sys.modules.update(dict.fromkeys({ABSENT})); "
    code += f"runpy.run_path({str(HERE / 'run.py')!r}, run_name='__main__')"
    assert project.call([sys.executable, "-c", code, "--stand-in"]).count("ok  ") == 7


@needs_gpu
def test_the_one_command_passes_on_a_gpu(project):
    assert project.call([sys.executable, HERE / "run.py", "--no-benchmarks"]).count("ok  ") == 7


PLANTED = """
with standing_in() as device:
    held = torch.ones(3, device=device)
    for fault in (lambda: held + torch.ones(3), held.numpy, lambda: torch.ones(3)[held.long()]):
        try:
            fault()
        except (RuntimeError, TypeError):
            print("refused")
"""
LAUNCHES = """
import checks
from genbounds.pipeline import costs
start = checks._trained(checks.MLP)
with standing_in() as device:
    checks._trained(checks.MLP, checks.replace(checks.ADAM, batch_size=4), device, epochs=1)
    print(Held.operations / 24 / 6 / costs.TRAINING_LAUNCHES)
    Held.operations = 0
    checks._posterior(start, device, epochs=1, batch_size=4, shared_variance=True)
    print(Held.operations / 24 / 6 / costs.POSTERIOR_LAUNCHES)
"""


def test_the_stand_in_refuses_planted_faults_and_counts_the_launches_that_auto_assumes(project):
    words = project.call([sys.executable, "-c", IN_STAND_IN + PLANTED + LAUNCHES]).split()
    assert words[:3] == ["refused"] * 3
    assert [0.6 < float(share) < 1.6 for share in words[3:]] == [True, True], words


def _studies(folder):
    from transformers import ViTConfig, ViTModel

    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "image_size": 16, "patch_size": 8}
    config = ViTConfig(**sizes, num_hidden_layers=1, num_attention_heads=2)
    ViTModel(config).save_pretrained(folder / "backbone")
    rng = np.random.default_rng(0)
    np.savez(folder / "images.npz", x=rng.random((60, 1, 8, 8)), y=rng.integers(2, size=60))
    (folder / "own.py").write_text("def total(model, x):\n    return model(x).sum()\n")
    short = {"batch_size": 16, "stop": {"epochs": 2}, "snapshots": [1]}
    certified = {"pac_bayes": {"epochs": 1, "mc_draws": 8, "prior": "split"}, "hold_out": {}}
    private = {"samples": 4, "prior_draws": 4, "thinning": 1}
    on_spheres = certified | {name: {} for name in ("s_prime", "trajectory", "two_solutions")}
    on_spheres |= {"flatness": {"draws": 1}, "margin_bounds": {"bounds": ["own.py:total"]}}
    images = {"data": {"name": "file", "path": "images.npz", "label": "y"}, "train": short}
    entropy = short | {"optimizer": "entropy_sgld", "inner_steps": 2}
    resnet, backbone = (
        {"name": "resnet", "channels": [2]},
        {"name": "pretrained", "model": "backbone", "size": 16},
    )
    return {
        "spheres": tiny(train=short, analyses=on_spheres),
        "private": tiny(train=entropy, analyses={"private_pac_bayes": private}),
        "private-module": tiny(
            **images | {"train": entropy},
            model={"name": "lenet", "channels": [2], "hidden": []},
            analyses={"private_pac_bayes": private},
        ),
        "module": tiny(
            **images | {"train": short | {"augment": ["flip", "crop"], "snapshots": []}},
            model=resnet,
            analyses=certified | {"measures": {"names": ["params"]}},
        ),
        "listed": tiny(sizes=[20], analyses={"tightest": {}}),
        "backbone": tiny(**images, model__front_end=backbone),
    }


@pytest.mark.workflow
@pytest.mark.parametrize("device", ["stand-in", pytest.param("cuda", marks=needs_gpu)])
def test_every_stage_that_may_get_a_gpu_runs_on_one(project, device):
    project.configure(studies=_studies(project.folder))
    printed = project.call([sys.executable, HERE / "stages.py", "config.yaml", device])
    operations = json.loads(re.search(r"^\{.*\}$", printed, re.MULTILINE)[0])
    rules = "".join(file.read_text() for file in (ROOT / "workflow" / "rules").glob("*.smk"))
    asking = {
        rule.split(":")[0] for rule in rules.split("rule ") if "plan.resources_with_gpu" in rule
    }
    assert {stage for stage, count in operations.items() if count} == asking
