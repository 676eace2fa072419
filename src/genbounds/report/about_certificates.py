"""What the report says of certificates. None is ever averaged or rounded down."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from genbounds.certificates.hold_out import clopper_pearson
from genbounds.certificates.pac_bayes.theorems import THEOREMS
from genbounds.certificates.premises import WITHHELD
from genbounds.core.rounding import rounded
from genbounds.report.briefs import listed
from genbounds.report.declarations import Breakdown, Brief, Graded, Quantity
from genbounds.report.wording import first_of_largest

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    from genbounds.report.tables import Tables, VariantTables

VACUOUS = "vacuous: always guessing the most frequent class does as well"
PREDICTORS = {
    "stochastic": "the stochastic network (the trained one, refitted with noisy weights)",
    "deterministic": "the trained network",
    "noisy": "the trained network",
    "prior mean": "the network that was trained as the prior",
}
COUNTED = {
    "pick_to_learn": "the deterministic predictor that was learned from {0.picks:,.0f} picks",
    "code_length": "the deterministic network that {0.bits:,.0f} bits describe",
    "disagreement": "the trained network, unchanged,",
}
KINDS = {
    "pick_to_learn": "from picks",
    "code_length": "short code",
    "disagreement": "trained, by surrogate",
    "hold_out": "trained, by test set",
}
"""Of deterministic predictors, in short."""
STOCHASTIC_QUANTITIES = {
    "certificate": "certificate",
    "kl": "kl",
    "stochastic_train_error": "mc_error",
    "stochastic_test_error": "test_error",
}
"""Each one's column."""


def kinds(rows: "DataFrame") -> "Series[str]":
    """Each row's predictor, in words that tell the deterministic ones apart."""
    is_fixed = rows["predictor"] == "deterministic"
    return rows["predictor"].mask(is_fixed, rows["theorem"].map(KINDS))


def quantities(tables: "Tables") -> Iterator[Quantity]:
    rows = tables.converged("certificates")
    rows = rows[rows["predictor"] == "stochastic"]
    for name, column in STOCHASTIC_QUANTITIES.items():
        yield Quantity(rows, name, rows[column])
    rows = tables.converged("certificates")
    rows = rows[(rows["theorem"] == "hold_out") & (rows["prior"] == "none")]
    yield Quantity(rows, "hold_out", rows["certificate"])
    rows = tables.final("certificates")
    rows = rows[rows["theorem"].isin(COUNTED)]
    yield Quantity(rows, rows["theorem"].tolist(), rows["certificate"])
    rows = tables.final("certificates")
    rows = rows[rows["theorem"] == "private_prior"]
    yield Quantity(rows, "private_bound", rows["certificate"], sloped=False)
    yield Quantity(rows, "gibbs_test_error", rows["test_error"], sloped=False)


def graded(tables: "Tables") -> Iterator[Graded]:
    rows = tables.final("certificates").dropna(subset="certificate")
    is_pac_bayes = rows["rigorous"] & ~rows["theorem"].isin(KINDS)
    yield Graded(
        rows,
        bound=rows["theorem"].mask(is_pac_bayes, "pac_bayes_" + rows["prior"]),
        value=rows["certificate"],
        guarantee=rows["rigorous"],
        predictor=rows["predictor"],
        own_error=rows["test_error"],
    )


def _withheld(rows: "DataFrame") -> "DataFrame":
    return rows[rows["note"].astype(str).str.startswith(WITHHELD)]


def warnings(tables: "Tables") -> Iterator[str]:
    if len(withheld := _withheld(tables["certificates"])):
        first, count = withheld.iloc[0], len(tables["certificates"])
        yield (
            f"{len(withheld)} of {count} certificates are withheld, the first at m = {first.m:,} "
            f"and seed {first.seed}. {first.note.removeprefix(WITHHELD)}"
        )
    yield from _unpaid_choice(tables)


def _unpaid_choice(tables: "Tables") -> Iterator[str]:
    # Diverged runs count too, as which ones diverge depends on the data.
    rows = tables["certificates"]
    # A vote's certificate holds whenever its stochastic network's does.
    rows = rows[(rows["prior"] != "private") & (rows["predictor"] != "majority vote")]
    if len(rows) > 1 and (rows["candidate_nats"] < math.log(len(rows)) - 1e-9).any():
        yield (
            "Each certificate holds on its own. To quote the smallest of them, set "
            f"candidates to their number, {len(rows)}, in each analysis, which pays for the choice."
        )


def claims(variant: "VariantTables") -> Iterator[str]:
    for row in first_of_largest(variant.final("certificates")).itertuples():
        if math.isnan(row.certificate):
            reason = row.note.removeprefix(WITHHELD).removesuffix(".")
            yield f"There is no {row.theorem} bound at m = {row.m:,}: {reason}."
            continue
        bound = rounded(row.certificate, 3, up=True)
        whole_name = row.predictor in ("prior mean", "majority vote")
        whose = f"{row.predictor}'s" if whole_name else f"{row.predictor} network's"
        if row.rigorous:
            claim = f"with confidence {row.confidence:.15g}, the {whose} error is at most {bound}"
        else:
            claim = f"the estimated bound on the {whose} error is {bound}, at ε = {row.epsilon:.3g}"
        sentence = f"At m = {row.m:,} and seed {row.seed}, {claim} ({row.theorem}); "
        sentence += f"its test error is {rounded(row.test_error, 3)}."
        if row.rigorous and row.repeated:
            sentence += f" It counts {row.repeated:,.0f} repeated inputs as errors."
        if row.vacuous:
            sentence += f" The bound is {VACUOUS}."
        yield sentence if row.rigorous else f"{sentence} It is {row.note}."


def answer(variant: "VariantTables") -> Iterator[str]:
    rows = first_of_largest(variant.final("certificates"))
    for note in _withheld(rows)["note"].unique()[:1]:
        yield f"A certificate is withheld. {note.removeprefix(WITHHELD)}"
    rows = rows.dropna(subset="certificate")
    rows = rows[rows["predictor"] != "majority vote"]
    for row in rows[~kinds(rows).duplicated()].itertuples():
        bound, error = rounded(row.certificate, 3, up=True), rounded(row.test_error, 3)
        who = PREDICTORS.get(row.predictor, f"the {row.predictor} network")
        how = (
            "By its errors on the test set"
            if row.prior == "none"
            else f"From the {row.m:,} examples alone"
        )
        if row.theorem in COUNTED:
            who, how = COUNTED[row.theorem].format(row), f"From the {row.m:,} examples alone"
        if row.theorem == "disagreement":
            how = f"With a certified surrogate and {row.n:,.0f} unlabelled inputs"
        if row.rigorous:
            sentence = f"{how}, {who} is certified to err on at most {bound} of new ones, at "
            sentence += f"confidence {row.confidence:.15g}; its test error is {error}."
        else:
            sentence = f"An estimate, and no certificate: {who} errs on at most {bound}."
        yield sentence + (f" That is {VACUOUS}." if row.vacuous else "")


def brief(tables: "Tables") -> Brief:
    rows = tables.final("certificates").dropna(subset="certificate")
    rows = rows.assign(predictor=kinds(rows))
    worst = rows.groupby(["variant", "m", "predictor", "prior", "rigorous"], sort=False)[
        "certificate"
    ]
    caption = "Each bound holds on its own, at the confidence beside it."
    if rows["seed"].nunique() > 1:
        caption += " Each line is the seed with the largest bound."
    if withheld := len(_withheld(tables.final("certificates"))):
        caption += f" Withheld and not shown: {withheld}."
    rows = rows.loc[worst.idxmax()]
    if "repeated" in rows and rows["repeated"].any():
        caption += " Each bound counts repeated inputs as errors, beyond the observed ones."
    rows = rows.assign(
        predictor=rows["predictor"].where(rows["rigorous"], rows["predictor"] + " (estimate)"),
        confidence=[f"{value:.15g}" if value > 0 else "–" for value in rows["confidence"]],
    )
    heads = {"predictor": "Predictor", "m": "m", "mc_error": "Observed error", "kl": "KL"}
    if rows["theorem"].isin(COUNTED).any():
        sizes = (
            rows["kl"].mask(rows["theorem"].isin(KINDS)).fillna(rows["picks"]).fillna(rows["bits"])
        )
        rows, heads["kl"] = rows.assign(kl=sizes.round()), "KL, picks, bits"
    if "disagreement" in set(rows["theorem"]):
        caption += " By a surrogate, what is observed is how often the two differ."
    heads |= {"certificate": "Bound", "confidence": "Conf.", "test_error": "Test error"}
    return listed(rows, heads, caption)._replace(left=1)


def _counted_parts(row: Any) -> list[tuple[str, float]]:
    n, errors = int(row.n), int(row.errors)
    if row.theorem == "disagreement":
        base = row.surrogate_certificate
        return [
            ("The surrogate's certificate", base),
            (f"The two differ on {errors:,} of {n:,} unlabelled inputs", min(1, base + errors / n)),
        ]
    if row.theorem == "code_length":
        length = clopper_pearson(errors, n, row.bits * math.log(2))
        return [
            (f"{errors:,} errors on {n:,} examples", errors / n),
            (f"The code's {row.bits:,.0f} bits", length),
        ]
    return [
        (f"{row.picks:,.0f} picks among {n:,} examples", row.picks / n),
        (f"{errors:,} errors on the others", (row.picks + errors) / n),
    ]


def breakdowns(variant: "VariantTables") -> Iterator[Breakdown]:
    rows = first_of_largest(variant.final("certificates"))
    for row in rows[rows["rigorous"] & rows["theorem"].isin(COUNTED)].itertuples():
        paid = f"Confidence {row.confidence:.15g}, and {row.union_nats:,.1f} nats for choices"
        paid = (
            f"{paid}, with {row.repeated:,.0f} repeated inputs as errors" if row.repeated else paid
        )
        yield Breakdown(
            f"The certificate by {row.theorem} at m = {row.m:,} and seed {row.seed}, taken apart",
            [*_counted_parts(row), (f"{paid}: the certificate", row.certificate)],
        )
    for row in rows[rows["rigorous"] & (rows["predictor"] == "stochastic")].itertuples():
        theorem, n = THEOREMS[row.theorem], int(row.n)
        repeats = (
            f", and {row.repeated:,.0f} repeated inputs count as errors" if row.repeated else ""
        )
        choices = f"Choices of the prior, the theorem and the settings: {row.union_nats:,.1f} nats"
        yield Breakdown(
            f"The certificate at m = {row.m:,} and seed {row.seed}, taken apart",
            [
                (f"Observed error on the {n:,} scored examples", row.mc_error),
                (
                    f"Monte Carlo: that came from {row.mc_draws:,.0f} draws{repeats}",
                    row.mc_error_bound,
                ),
                (
                    f"KL: the network holds {row.kl:,.1f} nats about the data",
                    theorem(row.mc_error_bound, n, row.kl),
                ),
                (choices, theorem(row.mc_error_bound, n, row.kl + row.union_nats)),
                (f"Confidence {row.confidence:.15g}: the certificate", row.certificate),
            ],
        )
