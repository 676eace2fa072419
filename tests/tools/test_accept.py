"""`make accept`, which lets an edit keep users' cached files only if it changes no bit."""

import json
import runpy
import shutil
import sys

import numpy as np
import pytest
from support import ROOT

from genbounds.store.hdf5 import Stored

differences = runpy.run_path(str(ROOT / "tools/accept.py"))["differences"]

WEIGHTS = np.arange(12, dtype=np.float32).reshape(3, 4)
ARRAYS = {"final": {"weight": WEIGHTS}, "curve": {"loss": [np.nan], "seconds": [1.0]}}
ATTRIBUTES = {"epochs": 3, "settings": {"lr": 0.1, "seed": 0}, "seconds": 1.0}


@pytest.fixture
def compared(tmp_path):
    def compare(arrays, attributes):
        before, after = tmp_path / "before/key.h5", tmp_path / "after/key.h5"
        Stored(before).write(ARRAYS, ATTRIBUTES, {})
        Stored(after).write(ARRAYS | arrays, ATTRIBUTES | attributes, {})
        return list(differences(before, after))

    return compare


def with_flipped_bit(index, bit):
    flipped = WEIGHTS.copy()
    flipped.view(np.uint32)[index] ^= np.uint32(1 << bit)
    return flipped


def test_equal_files_pass_with_their_nans(compared):
    assert compared({}, {}) == []


def test_times_the_order_of_settings_and_new_names_do_not_count(compared):
    arrays = {"curve": {"loss": [np.nan], "seconds": [2.0]}, "newer": [1]}
    assert compared(arrays, {"settings": {"seed": 0, "lr": 0.1}, "seconds": 2.0, "new": 1}) == []


@pytest.mark.parametrize(
    "final",
    [
        pytest.param({"weight": with_flipped_bit((2, 3), 0)}, id="the last bit"),
        pytest.param({"weight": with_flipped_bit((0, 0), 31)}, id="the sign of zero"),
        pytest.param({"weight": WEIGHTS.view(np.int32)}, id="the type"),
        pytest.param({"weight": WEIGHTS.reshape(4, 3)}, id="the shape"),
        pytest.param({"kernel": WEIGHTS}, id="the name"),
    ],
)
def test_any_change_to_an_array_is_found(compared, final):
    assert compared({"final": final}, {}) == ["final/weight"]


@pytest.mark.parametrize("changed", [{"epochs": 4}, {"settings": {"lr": 0.2, "seed": 0}}])
def test_a_changed_attribute_is_found(compared, changed):
    assert compared({}, changed) == list(changed)


@pytest.mark.slow
def test_a_harmless_edit_is_recorded_and_a_real_one_needs_a_revision(project):
    project.own_code()
    project.accept_code()
    code = project.folder / "code"
    shutil.copytree(ROOT / "tools", code / "tools")
    shutil.copy(ROOT / ".gitignore", code)
    git = ["git", "-C", code, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Start"]):
        project.call([*git, *command])

    def accept(*flags, ok=True):
        project.call([sys.executable, code / "tools/accept.py", *flags], ok)
        return json.loads((code / "src/genbounds/pipeline/revisions.json").read_text())

    first = accept()
    project.edit_code("scripts/initialise.py", "settings.seed", "settings.seed + 0")
    harmless = accept()
    assert harmless["initialise"]["digest"] != first["initialise"]["digest"]
    assert harmless["initialise"]["revisions"] == first["initialise"]["revisions"]

    project.edit_code("scripts/initialise.py", "seed + 0", "seed + 1")
    assert accept(ok=False) == harmless
    assert "initialise:mlp differs in initial/0.bias" in project.output

    revised = accept("--revise", "initialise")
    assert set(revised["initialise"]["revisions"].values()) == {revised["initialise"]["digest"]}
    assert revised["train"] == first["train"]
