"""These need no Snakemake, which a machine with a GPU may lack."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

from genbounds.core import devices

no_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")


def test_each_local_job_gets_its_own_gpu(tmp_path):
    gpus = ["first", "second"]
    with devices.free_gpu(gpus, tmp_path) as one:
        with devices.free_gpu(gpus, tmp_path) as other:
            assert (one, other) == (0, 1)
        with devices.free_gpu(gpus, tmp_path) as released:
            assert released == 1


def test_a_slurm_job_takes_no_gpu_that_it_was_not_given(monkeypatch):
    monkeypatch.setattr(devices.ctypes, "CDLL", lambda name: pytest.fail("it looked for a GPU"))
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert devices.visible_gpus() == []


@no_gpu
def test_auto_logs_its_choice(caplog):
    with caplog.at_level("INFO"), devices.use_device("auto") as chosen:
        assert chosen == "cpu"
    assert "using the CPU" in caplog.text


def test_the_trainers_import_without_snakemake():
    """So do the helpers of the library's tests, which run on such machines too."""
    blocked = "import sys; sys.modules.update(snakemake=None, yaml=None); "
    modules = [
        "genbounds.training.train",
        "genbounds.training.fast.graphed",
        "genbounds.methods.pac_bayes.fitting",
        "genbounds.pipeline.running",
        "genbounds.store.checkpoint",
        "genbounds.store.examples",
        "library_support",
    ]
    command = [sys.executable, "-c", f"{blocked}import {', '.join(modules)}"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
