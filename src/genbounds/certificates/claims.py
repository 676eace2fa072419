"""Set what a bound claims about one run beside the risk that the test set shows."""

import math
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import TypedDict

from genbounds.certificates.row import Bound
from genbounds.task.units import Units

CERTAIN = 1e6  # This many nats stand for a test result that the claim makes impossible.
FROM_TEST_SET = "it is computed from the test set, which therefore cannot refute it"


class ClaimRow(TypedDict, total=False):
    bound: str
    kind: str
    """This is ``own``, ``guarantee`` or ``certificate``."""
    value: float | None
    delta: float | None
    test_error: float | None
    excess_nats: float | None
    """If the claim is true, so high a test error has a chance of at most e to the minus this."""
    note: str


def excess_nats(claimed: float, observed: float, draws: float) -> float:
    """Return n·kl(observed‖claimed) for shares of the range, by Hoeffding (1963), Theorem 1.

    >>> excess_nats(0.5, 0.4, 100), round(excess_nats(0.5, 1.0, 100), 2)
    (0.0, 69.31)
    """
    if not observed > claimed:
        return 0.0
    if claimed <= 0:
        return CERTAIN
    pairs = (observed, claimed), (1 - observed, 1 - claimed)
    return min(CERTAIN, draws * sum(q * math.log(q / p) for q, p in pairs if q > 0))


def claim_row(
    name: str,
    kind: str,
    value: float | None,
    delta: float | None,
    observed: float | None,
    test: Units,
    sharing: int = 1,
) -> ClaimRow:
    """``value`` is in the risk's own units, and ``observed`` is a share of its range. Where up to
    ``sharing`` test rows share one draw of the weights, they count as one."""
    row = ClaimRow(bound=name, kind=kind)
    if value is None or observed is None:
        return row
    low, high = test.risk.limits
    nats = excess_nats((value - low) / (high - low), observed, test.fewest() / sharing)
    shown = test.risk.in_units(observed)
    return row | ClaimRow(value=value, delta=delta, test_error=shown, excess_nats=nats)


def certificate_claims(
    bounds: Sequence[Bound], test: Units, entry: str, is_withheld: bool, scores_test_set: bool
) -> Iterator[ClaimRow]:
    """Take the bounds as they were before the test set could withhold any, or none would fail."""
    for bound in bounds:
        if not (about := bound.about).is_rigorous or bound.part is not None:
            continue
        name = about.graded_as.format(SimpleNamespace(theorem=about.theorem, prior=bound.prior))
        name = f"{f'tightest: {entry}' if entry else name} ({about.predictor})"
        value = None if is_withheld or bound.value is None else test.risk.in_units(bound.value)
        delta = round(bound.delta + (bound.terms.get("delta_mc") or 0.0), 15)
        row = claim_row(name, "certificate", value, delta, bound.test_error, test, bound.sharing)
        yield row | ClaimRow(note=FROM_TEST_SET) if scores_test_set else row
