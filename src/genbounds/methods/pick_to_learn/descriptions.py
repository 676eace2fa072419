"""What is said of a row of Pick-to-Learn."""

from typing import Any

from genbounds.certificates.row import About, Parts, confidence_part


def _parts(row: Any) -> Parts:
    return [
        (f"{row.picks:,.0f} picks among {row.n:,.0f} examples", row.picks / row.n),
        (f"{row.errors:,.0f} errors on the others", (row.picks + row.errors) / row.n),
        confidence_part(row),
    ]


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
        "From the {0.m:,} examples alone",
        "the deterministic predictor that was learned from {0.picks:,.0f} picks",
    ),
    label="from picks",
    for_any_risk=True,
    needs_convergence=False,
    quantities={"pick_to_learn": "certificate"},
    size="picks",
    parts=_parts,
)
