"""Does this generalization bound explain why my network generalizes?"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from genbounds import figures, optim, risks
    from genbounds.api.certificate import Certificate
    from genbounds.api.complexity_measures import complexity_measures
    from genbounds.api.margin_bounds import margin_bounds
    from genbounds.core.errors import GenboundsError, NotCovered
    from genbounds.methods.code_length.call import code_length
    from genbounds.methods.disagreement.call import disagreement
    from genbounds.methods.hold_out.call import hold_out_bound
    from genbounds.methods.hold_out.predictions import prediction_bound
    from genbounds.methods.pac_bayes.call import certify
    from genbounds.methods.pick_to_learn.call import pick_to_learn
    from genbounds.methods.private_pac_bayes.call import private_pac_bayes
    from genbounds.methods.tightest.call import tightest
    from genbounds.report.latex import to_latex
    from genbounds.report.ranking.frames import scorecard
    from genbounds.shipping.load import load

__version__ = "0.7.0"
__all__ = [
    "Certificate",
    "GenboundsError",
    "NotCovered",
    "certify",
    "code_length",
    "complexity_measures",
    "disagreement",
    "figures",
    "hold_out_bound",
    "load",
    "margin_bounds",
    "optim",
    "pick_to_learn",
    "prediction_bound",
    "private_pac_bayes",
    "risks",
    "scorecard",
    "tightest",
    "to_latex",
]

# All is loaded on first use, so that a job does not pay for torch or pandas unless it needs them.
_SUBMODULES = ("figures", "optim", "risks")
_MODULES = {
    "Certificate": "api.certificate",
    "certify": "methods.pac_bayes.call",
    "complexity_measures": "api.complexity_measures",
    "hold_out_bound": "methods.hold_out.call",
    "GenboundsError": "core.errors",
    "NotCovered": "core.errors",
    "load": "shipping.load",
    "margin_bounds": "api.margin_bounds",
    "prediction_bound": "methods.hold_out.predictions",
    "scorecard": "report.ranking.frames",
    "to_latex": "report.latex",
}


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"genbounds.{name}")
    # Any other call is named after its method, and lies in that method's folder.
    own = Path(__file__).parent / "methods" / name / "call.py"
    home = _MODULES.get(name, f"methods.{name}.call" if own.exists() else None)
    if home is None or not hasattr(module := import_module(f"genbounds.{home}"), name):
        raise AttributeError(f"module 'genbounds' has no attribute {name!r}")
    return getattr(module, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
