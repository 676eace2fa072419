"""The columns of ``certificates.csv``."""

from genbounds.arrays import Row

COLUMNS = (
    "theorem",
    "predictor",
    "prior",
    "n",
    "kl",
    "union_nats",
    "prior_grid_nats",
    "theorem_nats",
    "candidate_nats",
    "mc_method",
    "mc_error",
    "mc_draws",
    "mc_error_bound",
    "delta",
    "delta_mc",
    "confidence",
    "certificate",
    "vacuous",
    "test_error",
    "rigorous",
    "passes",
    "epsilon",
    "kl_standard_error",
    "note",
    "posterior",
    "estimate",
    "claim",
)


def blank(note: str = "", **known: object) -> Row:
    """A row with no certificate."""
    return dict.fromkeys(COLUMNS) | {"rigorous": False, "note": note} | known


def is_vacuous(bound: float, classes: int) -> bool:
    """Whether guessing at random would do as well."""
    return bound >= 1 - 1 / classes
