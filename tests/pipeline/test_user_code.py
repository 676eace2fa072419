"""What a user's code really imports and reads decides its key."""

import os
import py_compile
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file
from support import plan_of, tiny

BOUND = "def bound(weights, initial, margins):\n    return {}\n"
STUDY = tiny(analyses={"margin_bounds": {"bounds": ["models/b.py:bound"]}})


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    return write


def key(study=STUDY, stage="own_measure"):
    (job,) = (job for job in plan_of(study).jobs.values() if job.stage == stage)
    return job.key


def value():
    call = "UserObject(os.path.abspath('models/b.py'), 'bound').load()(0, 0, 0)"
    code = f"import os, yaml; from genbounds.core.usercode import UserObject; print({call})"
    return subprocess.check_output([sys.executable, "-c", f"{code}; yaml.dump"], text=True).strip()


@pytest.mark.parametrize(
    ("start", "changed"),
    [
        ("import sys; sys.path.insert(0, __file__[:-4] + '..'); from common import G", "common.py"),
        ("from lab.deep.f import G", "models/lab/h.py"),
        ("import importlib; G = importlib.import_module('dyn' + 'amic').G", "models/dynamic.py"),
        ("G = len(open('notes.txt').read())", "notes.txt"),
        (
            "import concurrent.futures as f; G = f.ThreadPoolExecutor().submit(open, 't').result()",
            "t",
        ),
        ("G = 1; DEPENDS_ON = ['notes.txt']", "models/notes.txt"),
    ],
)
def test_an_edit_to_whatever_it_uses_changes_the_key(write, start, changed):
    write("models/b.py", f"{start}\n{BOUND.format('G')}")
    write("models/lab/deep/f.py", "from ..h import G")
    write(changed, "G = 1")
    before = key()
    write("unrelated.py", "G = 2")
    assert key() == before
    write(changed, "G = 2")
    assert key() != before


@pytest.mark.parametrize("found", ["glob.glob('w/*.txt')", "filter(os.path.exists, ['w/new.txt'])"])
def test_so_does_a_new_file_where_it_looks(write, found):
    write("models/b.py", f"import glob, os; G = [*map(open, {found})]\n{BOUND.format('G')}")
    write("w/other.log", "")
    before = key()
    write("w/new.txt", "")
    assert key() != before


def test_a_file_that_it_writes_does_not(write):
    write("models/b.py", BOUND.format("h5py.File('log.h5', 'a')"))
    before = key()
    write("log.h5", "")
    assert key() == before


def test_weights_that_a_model_loads_are_in_its_key(write):
    write(
        "net.py",
        "import numpy, torch, safetensors.numpy\n"
        "def net(file):\n"
        "    numpy.load('w.npy'), safetensors.numpy.load_file(file)\n"
        "    return torch.nn.Linear(6, 2)\n",
    )
    study, keys = tiny(model={"name": "net.py:net", "args": {"file": "w.safetensors"}}), set()
    for first, second in ((0, 0), (1, 0), (1, 1)):
        np.save("w.npy", first)
        save_file({"w": np.full(1, second)}, "w.safetensors")
        keys.add(key(study, "train"))
    assert len(keys) == 3


def test_a_helpers_source_is_run_and_not_its_stale_bytecode(write):
    write("models/b.py", f"from helper import G\n{BOUND.format('G')}")
    write("models/helper.py", "G = 1")
    py_compile.compile(
        "models/helper.py", invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP
    )
    stamp = os.stat("models/helper.py")  # noqa: PTH116
    write("models/helper.py", "G = 2")
    os.utime("models/helper.py", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert value() == "2"


@pytest.mark.parametrize("name", ["yaml", "tabulate"])
def test_a_helper_wins_over_an_installed_module_of_its_name(write, name):
    write("models/b.py", f"from {name} import G\n{BOUND.format('G')}")
    write(f"models/{name}.py", "G = 7")
    assert value() == "7"
