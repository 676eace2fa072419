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
    counting = genbounds.margin_bounds(model, initial, x, y, bounds=["parameter_count"]).value[0]
    assert counting == pytest.approx((sum(p.numel() for p in model.parameters()) / 800) ** 0.5)


def test_fits_take_named_parts_too(masked, tmp_path):
    model, initial, x, y = masked
    stochastic = genbounds.certify(model, initial, x, y, epochs=3, mc_draws=300)
    for found in (stochastic, genbounds.code_length(initial, x, y, dimension=30, epochs=4)):
        assert found.terms["mc_error"] < found.terms["baseline"] / 2
        assert (found.predict(x) != y.numpy()).mean() < found.value
        assert audited(found, tmp_path).word == "ok"


def test_the_order_of_the_parts_hides_no_overlap(masked):
    _, initial, x, y = masked
    with pytest.raises(genbounds.NotCovered, match="has seen 800 of"):
        genbounds.hold_out_bound(initial, x, y, train_data=dict(reversed(x.items())))


def test_a_module_from_fit_gets_the_dtype_that_fit_got():
    x = np.random.default_rng(0).integers(256, size=(300, 8), dtype=np.uint8)
    found = genbounds.pick_to_learn(lambda *_: Bytes(), x, x[:, 0] > 127, pretrained=True)
    assert found.terms["errors"] == 0


def test_a_cast_that_changes_whole_numbers_is_no_part_of_a_chain():
    class Wrapping(nn.Linear):
        def forward(self, x):
            return super().forward(x.to(torch.int8).float())

    x = torch.randint(256, (200, 4), dtype=torch.uint8)
    initial, y = copy.deepcopy(model := Wrapping(4, 2)), (x[:, 0] > 127).long()
    model.weight.data += 0.1
    found = genbounds.certify(model, initial, x, y, epochs=1, mc_draws=20, pretrained=True)
    assert found.terms["mc_method"] == "per_batch"


def test_only_exact_copies_are_dropped():
    x = 10**9 + np.arange(600)[:, None] % 50
    found = genbounds.hold_out_bound(Parity(), x, x[:, 0] % 2, repeats="copies")
    assert (found.terms["n"], found.terms["repeated"]) == (50, 0)


def test_a_layer_that_initialises_itself_from_a_batch_sees_no_scored_input():
    class FromFirstBatch(nn.Linear):
        def forward(self, x):
            if self.bias.isnan().all():
                self.bias.data = x[0, :2].clone()
            return super().forward(x)

    model, x = FromFirstBatch(4, 2), torch.randn(50, 4)
    model.bias.data.fill_(torch.nan)
    assert not genbounds.hold_out_bound(model, x, x[:, 0] > 0).sample().bias.any()
