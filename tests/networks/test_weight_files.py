import argparse
import copy
import os

import numpy as np
import pytest
import torch
from library_support import Tied, chain
from safetensors.torch import save_model
from torch import nn
from torch.nn.utils import prune

from genbounds.core.errors import GenboundsError
from genbounds.networks.importing import import_network
from genbounds.networks.modules import weights_of
from genbounds.networks.weight_names import weights_from


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def read(path, model, **options):
    return weights_from(path, import_network(model, np.zeros((1, 4))), **options)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda state: state,
        lambda state: {
            "model_state_dict": state,
            "best": np.float64(0.9),
            "args": argparse.Namespace(a=1),
        },
        lambda state: {
            "state_dict": {f"net.{k}": v for k, v in state.items()} | {"loss.w": torch.ones(2)}
        },
        lambda state: {"model": {f"_orig_mod.module.{k}": v for k, v in state.items()}},
    ],
)
def test_checkpoints_as_training_scripts_write_them(tmp_path, wrap):
    model = Tied()
    torch.save(wrap(model.state_dict()), tmp_path / "w.ckpt")
    np.testing.assert_equal(read(tmp_path / "w.ckpt", Tied()), weights_of(model))


def test_safetensors_with_a_tied_weight_stored_once(tmp_path):
    save_model(model := Tied(), tmp_path / "w.safetensors")
    np.testing.assert_equal(read(tmp_path / "w.safetensors", Tied()), weights_of(model))


@pytest.mark.filterwarnings("ignore:.*weight_norm.* is deprecated")
def test_pruned_and_normalised_weights_are_joined(tmp_path):
    model = chain()
    prune.random_unstructured(model[0], "weight", 0.5)
    nn.utils.weight_norm(model[1]).weight_g.data *= 2
    model(torch.ones(1, 4))
    torch.save(model.state_dict(), tmp_path / "w.pt")
    found = read(tmp_path / "w.pt", chain())
    for depth in (0, 1):
        np.testing.assert_allclose(
            found[f"{depth}.weight"], model[depth].weight.detach(), rtol=1e-6
        )


def test_no_pickled_code_runs(tmp_path):
    torch.save(
        {"model": chain().state_dict(), "x": MakesAFolder(tmp_path / "ran")}, tmp_path / "a.pt"
    )
    torch.save(chain(), tmp_path / "whole.pt")
    (tmp_path / "cut.pt").write_bytes((tmp_path / "whole.pt").read_bytes()[:500])
    for name in ("a.pt", "whole.pt", "cut.pt"):
        with pytest.raises(GenboundsError, match=r"torch.save\(model.state_dict"):
            read(tmp_path / name, chain())
    assert not (tmp_path / "ran").exists()


def test_a_start_may_lack_the_head_but_not_rename_it(tmp_path):
    backbone, model = chain(), nn.Sequential(nn.Linear(4, 16), nn.Linear(16, 3))
    torch.save(backbone.state_dict(), path := tmp_path / "w.pt")
    expected = copy.deepcopy(model)
    expected[0] = backbone[0]
    np.testing.assert_equal(read(path, model, partial=True), weights_of(expected))
    with pytest.raises(GenboundsError, match=r"1.weight in the shape \(2, 16\), not \(3, 16\)"):
        read(path, model)
    with pytest.raises(GenboundsError, match=r"no 2.bias, 2.weight, and has 1.bias, 1.weight"):
        read(path, chain(nn.ReLU()), partial=True)


@pytest.mark.parametrize("other", ["state_dict_ema", "teacher"])
def test_one_of_several_sets_of_weights_must_be_named(tmp_path, other):
    models = {"state_dict": Tied(), other: Tied()}
    torch.save({key: model.state_dict() for key, model in models.items()}, tmp_path / "w.pt")
    with pytest.raises(GenboundsError, match=f"state_dict, {other}. Name one as model.state"):
        read(tmp_path / "w.pt", Tied())
    for key, model in models.items():
        np.testing.assert_equal(read(tmp_path / "w.pt", Tied(), state=key), weights_of(model))


def test_batch_norm_needs_no_counter(tmp_path):
    state = (model := Tied()).state_dict()
    del state["norm.num_batches_tracked"]
    torch.save(state, tmp_path / "w.pt")
    np.testing.assert_equal(read(tmp_path / "w.pt", Tied()), weights_of(model))
