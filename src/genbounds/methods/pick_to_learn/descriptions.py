"""What is said of a row of Pick-to-Learn."""

from typing import Any

from genbounds.certificates.row import About, Parts, confidence_part
from genbounds.certificates.statements import draws, two_parts


def _parts(row: Any) -> Parts:
    return [
        (f"{row.picks:,.0f} picks among {row.n:,.0f} examples", row.picks / row.n),
        (f"{row.errors:,.0f} errors on the others", (row.picks + row.errors) / row.n),
        confidence_part(row),
    ]


def _two_parts(row: Any) -> Parts:
    observed = f"Estimated on the {draws(row)} that were not picked"
    return two_parts(row, f"{row.picks:,.0f} picks among {row.n:,.0f} {draws(row)}", observed)


def _otherwise(row: Any) -> dict[str, Any]:
    return {
        "meaning": f"A learner is shown only some of the {draws(row)}, the picks. Each of the "
        "others counts as an error if its loss X is above its own threshold, which was drawn "
        "uniformly from 0 to 1 before learning. For a loss of 0 or 1, that is the error itself. If "
        "the picks and these errors are k of n, then L ≤ ε with probability 1 − δ; U pays for "
        "choices.",
        "caption": "From picks, what is observed is an estimate from the errors on the others.",
        "parts": _two_parts,
    }


PICKED = About(
    theorem="pick_to_learn",
    predictor="deterministic",
    subject="the predictor that was learned from the picks",
    premises="a learner that saw only the picks",
    meaning="A learner is shown only examples that it gets wrong, the picks. If these and its "
    "other errors are k of n, its error is at most ε with probability 1 − δ; U pays for choices.",
    formula="δ·exp(−U)·P(Binomial(n, ε) > k) = nε·P(Binomial(n, ε) = k)",
    source="Campi and Garatti (2023), arXiv:2301.12767; Paccagnan, Campi and Garatti (2023).",
    sentence=(
        "From the {0.m:,} {draws} alone",
        "the deterministic predictor that was learned from {0.picks:,.0f} picks",
    ),
    label="from picks",
    for_any_risk=True,
    needs_convergence=False,
    quantities={"pick_to_learn": "certificate"},
    size="picks",
    parts=_parts,
    otherwise=_otherwise,
)
