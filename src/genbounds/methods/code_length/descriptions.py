"""What is said of a certificate by code length."""

import math
from typing import Any

from genbounds.certificates.binomial import clopper_pearson
from genbounds.certificates.row import About, Parts, confidence_part
from genbounds.certificates.statements import stated, two_parts


def _parts(row: Any) -> Parts:
    n, errors = int(row.n), int(row.errors)
    return [
        (f"{errors:,} errors on {n:,} examples", errors / n),
        (f"The code's {row.bits:,.0f} bits", clopper_pearson(errors, n, row.bits * math.log(2))),
        confidence_part(row),
    ]


def _otherwise(row: Any) -> dict[str, Any]:
    drawn = f", a subsample of {row.mc_draws:,.0f} rows" if row.mc_draws > 0 else ""
    return stated(row, "b·ln 2 + U + ln(1/δ)", CODED.source) | {
        "meaning": "Occam's bound: with probability 1 − δ, every network that b bits describe has "
        "a risk L that obeys this; U pays for choices.",
        "parts": lambda row: two_parts(row, f"The code's {row.bits:,.0f} bits{drawn}"),
    }


CODED = About(
    theorem="code_length",
    predictor="deterministic",
    subject="the network that the stored bytes decode to",
    premises="a decoder and initial weights that saw none of them",
    meaning="Occam's bound: with probability 1 − δ, every network that b bits describe and that "
    "makes k errors on n examples has an error L that obeys this; U pays for choices.",
    formula="P(Binomial(n, L) ≤ k) ≥ δ·exp(−U)/2ᵇ",
    source="Langford (2005); Lotfi et al. (2022), arXiv:2211.13609.",
    sentence=(
        "From the {0.m:,} {draws} alone",
        "the deterministic network that {0.bits:,.0f} bits describe",
    ),
    label="short code",
    for_any_risk=True,
    needs_convergence=False,
    quantities={"code_length": "certificate"},
    size="bits",
    parts=_parts,
    otherwise=_otherwise,
)
