import inspect
from importlib import import_module

import numpy as np
import pytest

import genbounds
from genbounds.methods.table import ABOUT, METHODS
from genbounds.task import risks
from genbounds.verify.registry import all_auditors


def test_every_rigorous_kind_of_row_has_an_auditor_under_its_methods_name():
    expected = {
        (about.theorem, about.predictor): (key, about.for_any_risk)
        for key, kind in METHODS.items()
        for about in kind.about
        if about.is_rigorous
    }
    assert {k: (name, a.for_any_risk) for k, (name, a) in all_auditors().items()} == expected
    assert len(ABOUT) == sum(len(kind.about) for kind in METHODS.values())


@pytest.mark.parametrize("key", METHODS)
def test_every_method_has_a_call_that_shows_and_explains_its_settings(key):
    public = (getattr(genbounds, name) for name in genbounds.__all__)
    home = import_module(f"genbounds.methods.{key}.call").__name__
    (call,) = [found for found in public if getattr(found, "__module__", "") == home]
    parameters = inspect.signature(call).parameters
    for name, field in METHODS[key].model_fields.items():
        assert parameters[name].default == field.default
    assert all(f"\n    {name}: " in call.__doc__ for name in parameters)


def test_a_loss_between_0_and_1_never_reaches_a_binomial_tail():
    class Half(risks.Risk):
        name: str = "half"

        def __call__(self, outputs, y):
            return np.full(len(y), 0.5)

    x = np.random.default_rng(0).normal(size=(50, 2))
    with pytest.raises(genbounds.NotCovered, match="half is not always 0 or 1"):
        genbounds.hold_out_bound(lambda row: row, x, x.argmax(axis=1), risk=Half())
