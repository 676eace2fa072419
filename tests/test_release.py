"""What the release 6de2454 stored and computed still holds. Its files are in release/."""

import json
import subprocess
import sys
from collections import defaultdict

import h5py
import pandas as pd
import pytest
from support import RELEASE, ROOT, unpacked

from genbounds.pipeline.build import build_plan
from genbounds.pipeline.config.load import load_file

KEYS = json.loads((RELEASE / "keys.json").read_text())
COSTLY = {"features", "train", "posterior", "monte_carlo", "stochastic_s_prime", "gibbs"}


@pytest.fixture
def released(tmp_path):
    return unpacked(tmp_path / "released")


@pytest.mark.parametrize("config", KEYS)
def test_the_keys_of_a_shipped_config_are_the_released_ones(config):
    planned = defaultdict(set)
    for job in build_plan(load_file(ROOT / "config" / f"{config}.yaml")).jobs.values():
        planned[job.stage].add(job.key)
    for stage, keys in KEYS[config].items():
        assert set(keys) <= planned[stage], f"{stage} would rerun for users: run make accept"


def test_the_folder_is_small_portable_and_has_every_costly_stage(released):
    files = [path for path in released.results.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 2e6
    assert not [path for path in files if b'"/' in path.read_bytes() and path.suffix != ".h5"]
    assert {path.parent.name for path in files} >= COSTLY


def test_every_array_opens_whole(released):
    for path in released.results.glob("cache/*/*.h5"):
        stored, names = released.stored(path), []
        with h5py.File(path) as file:
            file.visit(names.append)
            shapes = {n: file[n].shape for n in names if isinstance(file[n], h5py.Dataset)}
        assert {name: stored.array(name).shape for name in shapes} == shapes
        assert stored.attribute("key") == path.stem


def test_its_certificates_pass_the_audit_as_they_lie(released):
    printed = released.genbounds("verify", "results", "--draws", "20000")
    assert printed.endswith("11 verified, 0 failed, 2 skipped.\n")


def test_nothing_costly_reruns_and_the_tables_keep_their_numbers(released, tmp_path):
    before = unpacked(tmp_path / "before")
    assert not COSTLY & set(released.run())
    for table in before.results.glob("*/tables/*.csv"):
        old, new = (
            project.table(table.stem, table.parents[1].name).drop(columns="claim", errors="ignore")
            for project in (before, released)
        )
        # Another processor rounds float32 products differently.
        pd.testing.assert_frame_equal(new[old.columns], old, rtol=1e-4, atol=1e-6)
    assert "11 verified, 0 failed" in released.genbounds("verify", "config.yaml", "--draws", "999")
    released.genbounds("clean", "config.yaml", "--delete")
    for stage in COSTLY:
        old, new = (
            {path.name for path in project.results.glob(f"cache/{stage}/*")}
            for project in (before, released)
        )
        assert new == old


def test_jobs_that_the_release_left_unfinished_go_on(released, tmp_path):
    before, unfinished = unpacked(tmp_path / "before"), []
    for state in list(released.results.glob("cache/resume/*")):
        (result,) = set(released.results.glob(f"cache/*/{state.name}")) - {state}
        result.unlink()
        unfinished.append(result.relative_to(released.results))
    assert released.run(*(f"results/{path}" for path in unfinished)) == dict.fromkeys(
        ["train", "posterior", "monte_carlo", "gibbs"], 1
    )
    assert released.output.count("resuming after epoch") == 2
    groups = {"train": "final", "posterior": "posterior/mean", "gibbs": "draws"}
    for path in unfinished:
        old, new = before.stored(path), released.stored(path)
        if group := groups.get(path.parent.name):
            for name, array in old.group(group).items():
                assert new.group(group)[name] == pytest.approx(array, abs=1e-4)
        else:
            assert new.attribute("estimate") == old.attribute("estimate")


def test_the_python_calls_give_the_released_numbers():
    found = json.loads(subprocess.check_output([sys.executable, RELEASE / "calls.py"]))
    for name, rows in json.loads((RELEASE / "calls.json").read_text()).items():
        old, new = pd.DataFrame(rows), pd.DataFrame(found[name])
        pd.testing.assert_frame_equal(new[old.columns], old, rtol=2e-3, obj=name)
