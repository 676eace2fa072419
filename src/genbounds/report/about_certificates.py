"""What the report says of certificates. None is ever averaged or rounded down."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from genbounds.certificates.pac_bayes.theorems import THEOREMS
from genbounds.certificates.premises import CAUTION
from genbounds.core.rounding import rounded
from genbounds.report.briefs import listed
from genbounds.report.declarations import Breakdown, Brief, Graded, Quantity
from genbounds.report.wording import first_of_largest

if TYPE_CHECKING:
    from genbounds.report.tables import Tables, VariantTables

PREDICTORS = {
    "stochastic": "the stochastic network (the trained one, refitted with noisy weights)",
    "deterministic": "the trained network",
    "noisy": "the trained network",
    "prior mean": "the network that was trained as the prior",
}
STOCHASTIC_QUANTITIES = {
    "certificate": "certificate",
    "kl": "kl",
    "stochastic_train_error": "mc_error",
    "stochastic_test_error": "test_error",
}
"""Each one's column."""


def quantities(tables: "Tables") -> Iterator[Quantity]:
    rows = tables.converged("certificates")
    rows = rows[rows["predictor"] == "stochastic"]
    for name, column in STOCHASTIC_QUANTITIES.items():
        yield Quantity(rows, name, rows[column])
    rows = tables.converged("certificates")
    rows = rows[(rows["theorem"] == "hold_out") & (rows["prior"] == "none")]
    yield Quantity(rows, "hold_out", rows["certificate"])
    rows = tables.final("certificates")
    rows = rows[rows["theorem"] == "private_prior"]
    yield Quantity(rows, "private_bound", rows["certificate"], sloped=False)
    yield Quantity(rows, "gibbs_test_error", rows["test_error"], sloped=False)


def graded(tables: "Tables") -> Iterator[Graded]:
    rows = tables.final("certificates").dropna(subset="certificate")
    is_pac_bayes = rows["rigorous"] & (rows["theorem"] != "hold_out")
    yield Graded(
        rows,
        bound=rows["theorem"].mask(is_pac_bayes, "pac_bayes_" + rows["prior"]),
        value=rows["certificate"],
        guarantee=rows["rigorous"],
        predictor=rows["predictor"],
        own_error=rows["test_error"],
    )


def warnings(tables: "Tables") -> Iterator[str]:
    rows = tables["certificates"].dropna(subset="note")
    doubtful = rows[rows["note"].str.contains(CAUTION)]
    if len(doubtful):
        first = doubtful.iloc[0]
        count, said = len(tables["certificates"]), first.note.split(CAUTION)[1].strip()
        yield (
            f"{len(doubtful)} of {count} certificates carry a caution in their note. At m = "
            f"{first.m:,} and seed {first.seed}, {said}"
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
            yield f"There is no {row.theorem} bound at m = {row.m:,}: {row.note}."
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
        if CAUTION in str(row.note):
            sentence += f" {row.note[row.note.index(CAUTION) :]}"
        if row.vacuous:
            sentence += " The bound is vacuous: guessing does as well."
        yield sentence if row.rigorous else f"{sentence} It is {row.note}."


def answer(variant: "VariantTables") -> Iterator[str]:
    rows = first_of_largest(variant.final("certificates")).dropna(subset="certificate")
    for row in rows[rows["predictor"] != "majority vote"].drop_duplicates("predictor").itertuples():
        bound, error = rounded(row.certificate, 3, up=True), rounded(row.test_error, 3)
        who = PREDICTORS.get(row.predictor, f"the {row.predictor} network")
        how = (
            "By its errors on the test set"
            if row.prior == "none"
            else f"From the {row.m:,} examples alone"
        )
        if row.rigorous:
            sentence = f"{how}, {who} is certified to err on at most {bound} of new ones, at "
            sentence += f"confidence {row.confidence:.15g}; its test error is {error}."
        else:
            sentence = f"An estimate, and no certificate: {who} errs on at most {bound}."
        yield sentence + (" That is vacuous: guessing does as well." if row.vacuous else "")


def brief(tables: "Tables") -> Brief:
    rows = tables.final("certificates").dropna(subset="certificate")
    worst = rows.groupby(["variant", "m", "predictor", "prior", "rigorous"], sort=False)[
        "certificate"
    ]
    caption = "Each bound holds on its own, at the confidence beside it."
    if rows["seed"].nunique() > 1:
        caption += " Each line is the seed with the largest bound."
    rows = rows.loc[worst.idxmax()]
    rows = rows.assign(
        predictor=rows["predictor"].where(rows["rigorous"], rows["predictor"] + " (estimate)"),
        confidence=[f"{value:.15g}" if value > 0 else "–" for value in rows["confidence"]],
    )
    heads = {"predictor": "Predictor", "m": "m", "mc_error": "Observed error", "kl": "KL"}
    heads |= {"certificate": "Bound", "confidence": "Conf.", "test_error": "Test error"}
    return listed(rows, heads, caption)._replace(left=1)


def breakdowns(variant: "VariantTables") -> Iterator[Breakdown]:
    rows = first_of_largest(variant.final("certificates"))
    for row in rows[rows["rigorous"] & (rows["predictor"] == "stochastic")].itertuples():
        theorem, n = THEOREMS[row.theorem], int(row.n)
        choices = f"Choices of the prior, the theorem and the settings: {row.union_nats:,.1f} nats"
        yield Breakdown(
            f"The certificate at m = {row.m:,} and seed {row.seed}, taken apart",
            [
                (f"Observed error on the {n:,} scored examples", row.mc_error),
                (f"Monte Carlo: that came from {row.mc_draws:,.0f} draws", row.mc_error_bound),
                (
                    f"KL: the network holds {row.kl:,.1f} nats about the data",
                    theorem(row.mc_error_bound, n, row.kl),
                ),
                (choices, theorem(row.mc_error_bound, n, row.kl + row.union_nats)),
                (f"Confidence {row.confidence:.15g}: the certificate", row.certificate),
            ],
        )
