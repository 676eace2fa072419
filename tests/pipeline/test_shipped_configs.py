"""The configs in config/, and the files that are generated from the settings."""

import json
import sys
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
import yaml
from support import RELEASES, ROOT, Project, plan_of, tiny
from text_support import reviews

from genbounds.pipeline.build import build_plan
from genbounds.pipeline.config.load import load, load_file
from genbounds.pipeline.config.reference import GENERATED
from genbounds.pipeline.config.sweep import resolved_study

WITH_BACKBONES = [ROOT / "config" / f"{name}.yaml" for name in ("cifar10", "text")]
"""Planning these downloads pretrained models, and tries them out."""
CONFIGS = sorted({*(ROOT / "config").glob("*.yaml")} - {*WITH_BACKBONES})
KEYS = {name: json.loads((folder / "keys.json").read_text()) for name, folder in RELEASES.items()}
PLAN_AND_LIST_MODULES = """
import sys
from pathlib import Path
from genbounds.pipeline.build import build_plan
from genbounds.pipeline.config.load import load_file
for config in sys.argv[1:]:
    build_plan(load_file(Path(config)))
print(*sys.modules)
"""


def made_up_tables(folder):
    """Small files of the shape of the public ones that the configs name."""
    rng, n = np.random.default_rng(0), 2000
    plant = np.c_[rng.normal(size=(n, 4)), rng.uniform(420, 496, n)]
    np.savetxt(folder / "power-plant.txt", plant, "%.2f", "\t")
    scans = pd.DataFrame(rng.normal(size=(n, 6))).assign(y=rng.choice(["'-1'", "'1'"], n))
    scans.to_csv(folder / "mammography.csv", header=False, index=False)
    counts = ["time_in_hospital", "num_lab_procedures", "num_medications"]
    counts += [f"number_{k}" for k in ("outpatient", "emergency", "inpatient", "diagnoses")]
    counts += ["discharge_disposition_id", "admission_source_id"]
    visits = pd.DataFrame(rng.integers(9, size=(n, len(counts))), columns=counts).assign(
        patient_nbr=rng.integers(n, size=n),
        age=rng.choice(["[60-70)", "[70-80)"], n),
        diabetesMed=rng.choice(["No", "Yes"], n),
        readmitted=rng.choice(["<30", ">30", "NO"], n),
    )
    visits.to_csv(folder / "diabetic_data.csv.gz", index=False)
    for seed, (sst, banking) in enumerate([(".train", "-train"), (".test", "-test")]):
        texts = pd.DataFrame(zip(*reviews(200, seed), strict=True), columns=["text", "category"])
        lines = texts.category.astype(str) + " " + texts.text
        (folder / f"stsa.binary{sst}").write_text("\n".join(lines))
        texts.to_csv(folder / f"banking77{banking}.csv", index=False)
    texts.to_csv(folder / "imdb-unlabelled.csv.gz", index=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made_up_tables(folder := tmp_path_factory.mktemp("shipped"))
    return folder


@pytest.fixture(autouse=True)
def project(folder, monkeypatch):
    """All plans share one results folder, so that each model is tried out only once."""
    monkeypatch.chdir(folder)
    return Project(folder)


@pytest.mark.parametrize(
    "path",
    [*CONFIGS, *(pytest.param(path, marks=pytest.mark.workflow) for path in WITH_BACKBONES)],
    ids=lambda path: path.stem,
)
def test_a_shipped_config_plans_and_its_resolved_form_plans_the_same(path):
    config = load_file(path)
    resolved = {name: resolved_study(variants) for name, variants in config.studies.items()}
    again = load(yaml.safe_load(yaml.safe_dump({"studies": resolved})))
    assert build_plan(again).studies == build_plan(config).studies


@pytest.mark.parametrize("config", sorted({config for keys in KEYS.values() for config in keys}))
def test_the_keys_of_a_shipped_config_are_the_released_ones(config):
    planned = defaultdict(set)
    for job in build_plan(load_file(ROOT / "config" / f"{config}.yaml")).jobs.values():
        planned[job.stage].add(job.key)
    for released_keys in KEYS.values():
        for stage, keys in released_keys.get(config, {}).items():
            assert set(keys) <= planned[stage], f"{stage} would rerun for users: run make accept"


def test_planning_loads_no_slow_library(project):
    (project.folder / "d.csv").write_text("a,y\n" + "1,0\n2,1\n" * 30)
    (project.folder / "mine.py").write_text(
        "import torch\ndef net(): return torch.nn.Linear(1, 2)\ndef bound(weights): ...\n"
    )
    own = tiny(
        data={"name": "file", "path": "d.csv", "label": "y"},
        model={"name": "mine.py:net"},
        analyses={"margin_bounds": {"bounds": ["mine.py:bound"]}, "pac_bayes": {}},
    )
    project.configure(studies={"s": own})
    # Only the first plan reads a table, and later ones use its note.
    command = [sys.executable, "-c", PLAN_AND_LIST_MODULES, "config.yaml"]
    first = set(project.call([*command, ROOT / "config/risks.yaml"]).split())
    assert first & {"torch", "pandas", "numba", "matplotlib"} == {"pandas"}
    loaded = set(project.call([*command, *CONFIGS]).split())
    assert "genbounds.pipeline.planner" in loaded
    assert not loaded & {"torch", "pandas", "numba", "matplotlib"}


def test_only_published_settings_are_compared_with_published_figures():
    study = yaml.safe_load((ROOT / "config/blog.yaml").read_text())["studies"]["norm-growth"]

    def tables(study):
        plan = plan_of(study)
        return plan.jobs[plan.studies["s"].tables].settings["tables"]

    assert "published" in tables(study)
    assert "published" not in tables(study | {"model": {"name": "mlp", "hidden": [999]}})


@pytest.mark.parametrize("file", GENERATED)
def test_generated_files_are_current(file):
    assert (ROOT / file).read_text(encoding="utf-8") == GENERATED[file](), "run make docs"
