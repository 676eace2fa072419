"""What a library call does to torch's global state, and where it must still run."""

import subprocess
import sys

import pytest
import torch

from genbounds.core import torch_state
from genbounds.networks.calling import returned_by

FLAGS = """
import torch
from torch.backends import cuda, cudnn
from genbounds.core.torch_state import exact_arithmetic

def flags():
    parts = (cuda.matmul, cudnn.conv, cudnn.rnn)
    return [part.fp32_precision for part in parts], cudnn.deterministic, cudnn.benchmark

{}
before = flags()
with exact_arithmetic():
    assert not (cuda.matmul.allow_tf32 or cudnn.allow_tf32 or cudnn.benchmark)
    assert cudnn.deterministic
assert flags() == before, (flags(), before)
"""
WITHOUT_UNIX = """
import sys, torch, torch._dynamo
sys.modules.update(fcntl=None, resource=None)
import genbounds
from genbounds.core.torch_state import exact_arithmetic
from genbounds.networks.calling import returned_by
model, x = torch.nn.Linear(2, 2), torch.randn(40, 2)
initial = torch.nn.Linear(2, 2)
genbounds.certify(model, initial, x, x[:, 0] > 0, epochs=1, mc_draws=40).save("c.h5")
"""
WITHOUT_A_CACHE = """
from genbounds.core.compiling import compiled
assert compiled(lambda x: x + 1)(1) == 2  # code with no file has no place for a cache
"""


def run(code, folder=None):
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize(
    "choice",
    [
        "cudnn.benchmark = True; torch.set_float32_matmul_precision('high')",
        "cuda.matmul.fp32_precision = 'tf32'; cudnn.conv.fp32_precision = 'ieee'",
    ],
)
def test_both_precisions_and_determinism_are_set_and_restored(choice):
    run(FLAGS.format(choice))


@pytest.mark.parametrize("is_initialised", [False, True])
def test_only_the_gpu_in_use_is_seeded_and_restored(monkeypatch, is_initialised):
    touched = []
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: is_initialised)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 2)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch.cuda, "manual_seed_all", lambda seed: touched.append("all"))
    monkeypatch.setattr(torch.cuda, "manual_seed", lambda seed: touched.append("seeded"))
    monkeypatch.setattr(torch.cuda, "get_rng_state", touched.append)
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda state, index: touched.append(index))
    with torch_state.own_random_state():
        torch_state.seed_torch(0)
    assert touched == ([2, "seeded", 2] if is_initialised else [])


def test_a_certificate_needs_no_module_that_windows_lacks(tmp_path):
    run(WITHOUT_UNIX, tmp_path)
    assert (tmp_path / "c.h5").exists()


def test_kernels_compile_where_no_cache_can_be_written():
    run(WITHOUT_A_CACHE)


def test_a_callers_global_tf32_stays_out_of_convolutions(monkeypatch):
    monkeypatch.setattr(torch.backends, "fp32_precision", "tf32")
    with torch_state.exact_arithmetic():
        assert torch.backends.cudnn.conv.fp32_precision == "ieee"
        assert torch.backends.cuda.matmul.fp32_precision == "ieee"


def test_a_recurrent_layer_in_evaluation_mode_is_differentiated_without_cudnn(monkeypatch):
    class Noting(torch.nn.GRU):
        def forward(self, x):
            seen.append(torch.backends.cudnn.enabled)
            return super().forward(x)

    seen, module = [], Noting(2, 3)
    monkeypatch.setattr(torch.backends.cudnn, "is_available", lambda: True)
    for is_training, has_gradients in ((False, True), (False, False), (True, True)):
        with torch.set_grad_enabled(has_gradients):
            returned_by(module.train(is_training), torch.ones(4, 2))
    assert seen == [False, True, True]
