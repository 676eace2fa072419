"""Inputs reach a model in the dtype and the structure in which the user gave them."""

import copy

import numpy as np
import pytest
import torch
from library_support import audited
from torch import nn
from torch.utils.data import DataLoader

import genbounds


class Parity(nn.Module):
    """It errs on nothing, unless its inputs have passed through float32."""

    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(torch.ones(()))

    def forward(self, x):
        return self.scale * (2 * (x[:, :1] % 2) - 1)


class Bytes(Parity):
    def forward(self, x):
        return self.scale * ((x / 255 if x.dtype == torch.uint8 else x)[:, :1] - 0.5)


class Masked(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(6, 4), nn.Linear(4, 2)

    def forward(self, ids, mask, weight):
        assert (ids.dtype, mask.dtype) == (torch.int64, torch.bool)
        return self.head((self.embedding(ids) * mask[:, :, None]).sum(1) * weight[:, None])


def test_large_whole_numbers_and_bytes_arrive_as_they_are():
    rng = np.random.default_rng(0)
    x = 2**30 + rng.permutation(10**5)[:100, None] * 1001
    assert genbounds.hold_out_bound(Parity(), x, x[:, 0] % 2).terms["mc_error"] == 0
    x = rng.integers(256, size=(100, 8), dtype=np.uint8)
    assert genbounds.hold_out_bound(Bytes(), x, x[:, 0] > 127).terms["mc_error"] == 0


@pytest.fixture(scope="module")
def masked():
    torch.manual_seed(0)
    x = {"ids": torch.randint(6, (800, 3)), "mask": torch.rand(800, 3) < 0.7}
    x["weight"] = 1 + torch.rand(800)
    y, initial = ((x["ids"] == 0) & x["mask"]).any(1).long(), copy.deepcopy(model := Masked())
    optimizer = torch.optim.Adam(model.parameters(), 0.05)
    for _ in range(60):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(**x), y).backward()
        optimizer.step()
    return model, initial, x, y


def test_named_parts_reach_the_model_as_keywords_from_a_dict_or_a_loader(masked, tmp_path):
    model, initial, x, y = masked
    rows = [{name: part[k] for name, part in (x | {"labels": y}).items()} for k in range(800)]
    for given in ((x, y), (DataLoader(rows, 64),)):
        found = genbounds.hold_out_bound(initial, *given)
        assert found.terms["mc_error"] == int((initial(**x).argmax(1) != y).sum()) / 800
    assert audited(found, tmp_path).word == "ok"
    by_function = genbounds.hold_out_bound(lambda parts: initial(**parts), x, y)
    assert by_function.value == found.value
    with pytest.raises(genbounds.GenboundsError, match="several parts"):
        genbounds.margin_bounds(model, initial, x, y)


def test_fits_take_named_parts_too(masked, tmp_path):
    model, initial, x, y = masked
    stochastic = genbounds.certify(model, initial, x, y, epochs=3, mc_draws=300)
    for found in (stochastic, genbounds.code_length(initial, x, y, dimension=30, epochs=4)):
        assert found.terms["mc_error"] < found.terms["baseline"] / 2
        assert (found.predict(x) != y.numpy()).mean() < found.value
        assert audited(found, tmp_path).word == "ok"
