"""What complexity_measures offers, takes and refuses."""

import copy
from importlib import import_module

import pytest
import torch
from complexity_support import DELTA, M, measured

import genbounds
from genbounds.measures.complexity.catalogue import FORMULAS, GROUPS, module_of


def test_the_catalogue_names_what_the_groups_compute(table):
    for group, members in GROUPS.items():
        assert list(import_module(module_of(group)).MEASURES) == list(members)
    assert list(table.index) == list(FORMULAS)
    assert table["value"].notna().sum() == 36


def test_the_call_leaves_the_model_alone_and_gives_the_same_again(mlp, table):
    before, state = copy.deepcopy(mlp[0].state_dict()), torch.get_rng_state()
    names = ["pacbayes_orig", "sharpness_mag_flatness", "hessian_trace"]
    assert measured(mlp, names, delta=DELTA).equals(table.loc[names])
    assert all(torch.equal(value, before[name]) for name, value in mlp[0].state_dict().items())
    assert torch.equal(state, torch.get_rng_state())


def test_an_own_measure_gets_what_it_names(mlp, table):
    def own(loss, y, x, model, gamma, power=2):
        return -loss(model(x), y) / gamma**power

    expected = -table["value"]["cross_entropy"] * table["value"]["inverse_margin"] ** 2 * M
    assert measured(mlp, [own])["value"]["own"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"measures": ["path_nrom"]}, "Did you mean 'path_norm'"),
        ({"measures": [lambda model, x, labels: 0]}, "asks for 'labels'"),
        ({"loss": "logistic"}, "does not fit"),
        ({"delta": 0}, "delta: 0 is not allowed"),
    ],
)
def test_a_wrong_argument_is_named(mlp, options, words):
    with pytest.raises(genbounds.GenboundsError, match=words):
        genbounds.complexity_measures(*mlp, **options)
