"""Does this generalization bound explain why my network generalizes?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from genbounds import figures, optim
    from genbounds.api.certificate import Certificate
    from genbounds.api.certify import certify
    from genbounds.api.complexity_measures import complexity_measures
    from genbounds.api.hold_out import hold_out_bound
    from genbounds.api.margin_bounds import margin_bounds
    from genbounds.api.pick_to_learn import pick_to_learn
    from genbounds.core.errors import GenboundsError, NotCovered
    from genbounds.report.latex import to_latex
    from genbounds.report.ranking.frames import scorecard

__version__ = "0.3.0"
__all__ = [
    "Certificate",
    "GenboundsError",
    "NotCovered",
    "certify",
    "complexity_measures",
    "figures",
    "hold_out_bound",
    "margin_bounds",
    "optim",
    "pick_to_learn",
    "scorecard",
    "to_latex",
]

# Loaded on first use, so that a job does not pay for torch or pandas unless it needs them.
_MODULES = {
    "Certificate": "api.certificate",
    "certify": "api.certify",
    "complexity_measures": "api.complexity_measures",
    "hold_out_bound": "api.hold_out",
    "GenboundsError": "core.errors",
    "NotCovered": "core.errors",
    "margin_bounds": "api.margin_bounds",
    "pick_to_learn": "api.pick_to_learn",
    "scorecard": "report.ranking.frames",
    "to_latex": "report.latex",
}


def __getattr__(name: str) -> Any:
    if name in ("figures", "optim"):
        return import_module(f"genbounds.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module 'genbounds' has no attribute {name!r}")
    return getattr(import_module(f"genbounds.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
