import pytest

from genbounds import GenboundsError
from genbounds.measures.signature import named_arguments


@pytest.mark.parametrize(
    "function",
    [
        lambda weights, initial, margins: 0,
        lambda weights, initial, margins, gamma: 0,
        lambda w, z, margins, *, gamma: 0,
        lambda x, y, z: 0,
        lambda model, start, margins: 0,
        lambda model, initial, margins: 0,
        lambda weights, start=None, found=None: 0,
        lambda weights, *rest: 0,
        lambda *arguments, **named: 0,
    ],
)
def test_whatever_took_three_arguments_still_gets_them(function):
    assert named_arguments(function, "f") is None


@pytest.mark.parametrize(
    ("function", "names"),
    [
        (lambda weights: 0, ["weights"]),
        (lambda model, x, y: 0, ["model", "x", "y"]),
        (lambda model, rho=0.05, steps=3: 0, ["model"]),
        (lambda x, *, model, **others: 0, ["x", "model"]),
        (lambda weights, initial, p=2: 0, ["weights", "initial"]),
        (lambda margins, q=None, eps=None: 0, ["margins"]),
        (lambda margins, gamma: 0, ["margins", "gamma"]),
    ],
)
def test_any_other_gets_what_it_names(function, names):
    assert named_arguments(function, "f") == names


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda modle, x: 0, "asks for 'modle'.*Did you mean 'model'"),
        (lambda model, x, labels: 0, "asks for 'labels'"),
        (lambda weights, initial, margins, rho: 0, "asks for 'rho'"),
        (lambda: 0, "asks for nothing"),
        (3, "Name a function"),
    ],
)
def test_a_wrong_signature_is_refused(function, words):
    with pytest.raises(GenboundsError, match=words):
        named_arguments(function, "f")
