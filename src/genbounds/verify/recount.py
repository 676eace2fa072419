"""Stored losses: the arithmetic that rests on them, and the auditor's own count beside them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.verify import tails
from genbounds.verify.evidence import Evidence
from genbounds.verify.loss import Risk
from genbounds.verify.network import lead_for_ties
from genbounds.verify.units import Units

NEAR_TIE = 1e-5  # Another order of float32 sums may undo a lead of this share of a logit.
MOST_NEAR_TIES = 1e-3  # This is a share of the examples.
SURE_TIES = (1e-6, 1e-4)  # A search takes a relative lead under 1e-5 for a tie.
ROUNDING = 1e-4  # One output may be off by this share of its size, and all by a tenth of that.


class Recount(NamedTuple):
    """An honest job has losses from ``least`` to ``most``, and no lower mean than ``floor``."""

    found: Array
    least: Array
    most: Array
    floor: Array

    def over(self, other: "Recount") -> "Recount":
        """Return by how much these losses exceed the others."""
        subtracted = other.found, other.most, other.least, 2 * other.found - other.floor
        return Recount(*(own - less for own, less in zip(self, subtracted, strict=True)))


def exactly(losses: Array) -> Recount:
    return Recount(losses, losses - 1e-12, losses + 1e-12, losses - 1e-12)


def recount(
    risk: Risk, outputs: Array, y: Array, is_sure: bool, reference: Array | None = None
) -> Recount:
    """With ``is_sure``, the job counted near ties as errors, by the logits in ``reference``."""
    if risk.per:
        found = risk.losses(outputs, y)
        return Recount(found, found - 2 * ROUNDING, found + 2 * ROUNDING, found - ROUNDING / 100)
    size = lead_for_ties(outputs, outputs if reference is None else reference, 1.0)
    found = risk.losses(outputs, y)
    if risk.is_count:
        ties = SURE_TIES if is_sure else (-NEAR_TIE, NEAR_TIE)
        least, most = risk.between(outputs, y, ties[0] * size, ties[1] * size)
        return Recount(found, least, most, least)
    least, most = risk.between(outputs, y, 0, ROUNDING * size)
    floor = risk.between(outputs, y, 0, ROUNDING / 10 * size)[0]
    return Recount(found, least - 1e-5, most + 1e-5, floor - 1e-7)


def stored_losses(evidence: Evidence) -> Array:
    losses, risk = evidence.estimate.array("losses").astype(float), evidence.risk
    if losses.shape != evidence.scored.y.shape:
        raise GenboundsError("it does not hold one loss for each row")
    known = losses[~np.isnan(losses)] if risk.counted else losses
    if not (np.isin(known, (0, 1)) if risk.is_count else (known >= 0) & (known <= 1)).all():
        raise GenboundsError(f"a stored loss is none that {risk.spelt} can have")
    return losses


def limits_of(evidence: Evidence, losses: Array, nats: float, pays_once: bool) -> tails.Limits:
    return tails.of_losses(evidence.units, evidence.at_worst(losses), nats, pays_once)


def row_faults(evidence: Evidence, losses: Array, nats: float, pays_once: bool) -> Iterator[str]:
    """Hold a row to the bound that its stored losses give."""
    units, counted = evidence.units, evidence.at_worst(losses)
    if evidence.risk.counted and evidence.number("n") != (n := int((~np.isnan(counted)).sum())):
        yield f"n is {evidence.row['n']}, and {n} rows count"
    yield from evidence.mean_faults("mc_error", units.means(losses))
    yield from evidence.mean_faults("mc_error_bound", units.means(counted))
    limits = limits_of(evidence, losses, nats, pays_once)
    yield from evidence.limit_faults(evidence.number("candidate_nats"), limits)


def recount_faults(units: Units, stored: Array, own: Recount) -> Iterator[str]:
    # A row that does not count is worse than a hit, and better than a miss.
    claimed, found, least, most, floor = (np.nan_to_num(k, nan=0.5) for k in (stored, *own))
    if len(others := np.flatnonzero((claimed < least) | (claimed > most))):
        row = others[0]
        yield (
            f"a recount gives {len(others):,} rows another loss, such as row {row}: "
            f"{own.found.flat[row]:.6g} of the range, not {stored.flat[row]:.6g}"
        )
    elif units.risk.is_count:
        if (claimed < found).sum() > 2 + MOST_NEAR_TIES * len(found):
            yield "too many near ties were counted in its favour"
    elif (units.means(claimed) < units.means(floor)).any():
        yield "a recount gives a higher mean loss"
