"""Whatever its wrapper, output activation or file, a model gets the result of the plain one."""

import copy
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from library_support import chain, trained
from torch import nn
from torch.nn.utils import prune

import genbounds

QUICK = {"epochs": 2, "mc_draws": 2000}
Pair = namedtuple("Pair", "scores hidden")


@pytest.fixture
def plain():
    torch.manual_seed(0)
    return trained(chain(nn.ReLU()), 50)


def results(*arguments):
    return genbounds.margin_bounds(*arguments), genbounds.certify(*arguments, **QUICK).value


@pytest.fixture(scope="module")
def of_plain():
    torch.manual_seed(0)
    return results(*trained(chain(nn.ReLU()), 50))


def assert_same(found, expected):
    assert found[0]["value"].notna().all()
    pd.testing.assert_frame_equal(found[0], expected[0], rtol=1e-4)
    assert found[1] == pytest.approx(expected[1], rel=1e-3)


class Wrapped(nn.Sequential):
    def __init__(self, plain, body):
        super().__init__(*plain)
        self.body = body

    def forward(self, x, unused=None):
        return self.body(self, x)


def logits(net, x):
    return nn.Sequential.forward(net, x)


BODIES = {
    "log_softmax": lambda net, x: nn.functional.log_softmax(logits(net, x), dim=1),
    "softmax": lambda net, x: logits(net, x).softmax(-1),
    "dropout": lambda net, x: net[2](nn.functional.dropout(net[0](x).relu(), 0.2, net.training)),
    "float": lambda net, x: logits(net, x.float()),
    "view": lambda net, x: logits(net, x.view(len(x), -1)),
    "tuple": lambda net, x: (logits(net, x), x),
    "named tuple": lambda net, x: Pair(logits(net, x), x),
    "object": lambda net, x: SimpleNamespace(logits=logits(net, x)),
    "dict": lambda net, x: {"logits": logits(net, x)},
}


@pytest.mark.parametrize("body", BODIES)
def test_a_forward_that_computes_the_same(plain, of_plain, body):
    assert_same(results(Wrapped(plain[0], BODIES[body]), *plain[1:]), of_plain)


def test_an_output_without_logits_is_asked_for_them(plain):
    with pytest.raises(genbounds.GenboundsError, match="Return the logits"):
        results(Wrapped(plain[0], lambda net, x: {"out": logits(net, x)}), *plain[1:])


def test_a_sigmoid_on_one_logit_is_seen_through(plain):
    _, _, x, y = plain
    net = nn.Sequential(nn.Linear(4, 1), nn.Sigmoid())
    initial = copy.deepcopy(net)
    net.load_state_dict({"0.weight": torch.eye(4)[:1], "0.bias": torch.zeros(1)})
    table = genbounds.margin_bounds(net, initial, x, y, bounds=["parameter_count"])
    assert table["margin_error"].tolist() == [0]
    assert genbounds.hold_out_bound(net, x, y).terms["mc_error"] == 0


def test_wrappers_prefixes_and_paths(plain, of_plain, tmp_path):
    net, initial, x, y = plain
    prefixed = {f"module.{name}": value for name, value in initial.items()}
    torch.save({"state_dict": prefixed, "epoch": 0}, tmp_path / "initial.pt")
    for model, given in (
        (nn.DataParallel(net), initial),
        (net, prefixed),
        (net, {"state_dict": initial}),
        (net, tmp_path / "initial.pt"),
        (net, str(tmp_path / "initial.pt")),
    ):
        assert_same(results(model, given, x, y), of_plain)
    other = {name.replace("2.", "head."): value for name, value in initial.items()}
    with pytest.raises(genbounds.GenboundsError, match=r"no 2.bias, 2.weight, and has head.bias"):
        results(net, other, x, y)


def test_without_initial_weights_the_rows_that_need_them_say_so(plain):
    net, _, x, y = plain
    table, full = (
        genbounds.margin_bounds(net, k, x, y).set_index("bound") for k in (None, plain[1])
    )
    needing = ["bartlett17", "neyshabur18", "neyshabur19"]
    assert table.loc[needing, "note"].str.contains("needs the initial weights").all()
    assert table["value"].drop(needing).equals(full["value"].drop(needing))
    with pytest.raises(genbounds.NotCovered, match="hold_out_bound"):
        genbounds.certify(net, None, x, y)


@pytest.mark.filterwarnings("ignore:.*weight_norm.* is deprecated")
@pytest.mark.parametrize(
    "change", [lambda k: prune.l1_unstructured(k, "weight", 0.5), nn.utils.weight_norm]
)
def test_pruning_and_weight_norm_give_bounds_on_the_effective_weights(plain, change):
    net, initial, x, y = plain
    effective = copy.deepcopy(net)
    change(net[0])
    effective[0].weight.data = net[0].weight.detach().clone()
    assert_same(results(net, initial, x, y), results(effective, initial, x, y))
    assert "weight" not in dict(net[0].named_parameters())


def test_precision_and_modes_of_the_caller_change_nothing(plain):
    net, initial, x, y = plain
    half, x = net.bfloat16(), x.bfloat16()
    full = copy.deepcopy(half).float()
    expected = results(full, initial, x.float(), y)
    assert_same(results(half, initial, x, y), expected)
    assert_same(results(full, initial, x.float().flip(0).numpy()[::-1], y), expected)
    for mode in (torch.no_grad(), torch.inference_mode(), torch.autocast("cpu")):
        with mode:
            flags = torch.is_grad_enabled(), torch.is_autocast_enabled("cpu")
            found = results(full, initial, x.float(), y)
            assert flags == (torch.is_grad_enabled(), torch.is_autocast_enabled("cpu"))
        assert_same(found, expected)


def test_transposed_views_as_initial_weights(plain, of_plain):
    net, initial, x, y = plain
    views = {name: np.asfortranarray(value.numpy()) for name, value in initial.items()}
    assert_same(results(net, views, x, y), of_plain)
