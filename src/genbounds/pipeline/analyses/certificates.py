"""The table and the figure that all families of certificates share."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from genbounds.certificates.premises import CAUTION
from genbounds.certificates.row import CertificateCells
from genbounds.core.rounding import rounded
from genbounds.report.declarations import Figure, Graded, Quantity, Table, columns_of
from genbounds.report.wording import first_of_largest

if TYPE_CHECKING:
    from genbounds.report.tables import Tables, VariantTables

STOCHASTIC_QUANTITIES = {
    "certificate": "certificate",
    "kl": "kl",
    "stochastic_train_error": "mc_error",
    "stochastic_test_error": "test_error",
}
"""Each one's column."""


def _quantities(tables: "Tables") -> Iterator[Quantity]:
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


def _graded(tables: "Tables") -> Iterator[Graded]:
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


def _warnings(tables: "Tables") -> Iterator[str]:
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


def _claims(variant: "VariantTables") -> Iterator[str]:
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


CERTIFICATES = Table(
    "certificates",
    columns_of(CertificateCells),
    position=30,
    quantities=_quantities,
    graded=_graded,
    warnings=_warnings,
    claims=_claims,
)
CERTIFICATES_FIGURE = Figure(
    "certificates",
    "Certificates beside test errors",
    "certificates",
    position=20,
    drawn_by="certificates:certificates",
)
