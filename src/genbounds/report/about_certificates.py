"""What the report says of certificates. None is ever averaged or rounded down.

All that is particular to a kind of row comes from its ``About``, in its method's folder.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from genbounds.certificates.premises import WITHHELD
from genbounds.certificates.row import About
from genbounds.core.rounding import rounded
from genbounds.methods.table import ABOUT
from genbounds.report.briefs import listed
from genbounds.report.declarations import Breakdown, Brief, Graded, Quantity, Term
from genbounds.report.wording import first_of_largest

if TYPE_CHECKING:
    from pandas import DataFrame

    from genbounds.report.tables import Tables, VariantTables

VACUOUS = "vacuous: always guessing the most frequent class does as well"


def _described(rows: "DataFrame") -> list[tuple[Any, About]]:
    return [(row, ABOUT[row.theorem, row.predictor]) for row in rows.itertuples()]


def _risk(row: Any) -> str:
    """Tables of earlier releases have no such column, as they were all about the error."""
    return str(getattr(row, "risk", "error"))


def kinds(rows: "DataFrame") -> list[str]:
    """Name each row's predictor in words that tell the deterministic ones apart."""
    return [about.label or about.predictor for _, about in _described(rows)]


def quantities(tables: "Tables") -> Iterator[Quantity]:
    followed: dict[tuple[str, str], list[About]] = {}
    for about in ABOUT.values():
        for quantity in about.quantities.items():
            followed.setdefault(quantity, []).append(about)
    for (name, column), sharing in followed.items():
        rows = (tables.converged if sharing[0].needs_convergence else tables.final)("certificates")
        rows = rows.loc[[about in sharing for _, about in _described(rows)]]
        yield Quantity(rows, name, rows[column], sloped=sharing[0].is_rigorous)


def graded(tables: "Tables") -> Iterator[Graded]:
    rows = tables.final("certificates").dropna(subset="certificate")
    yield Graded(
        rows,
        bound=[about.graded_as.format(row) for row, about in _described(rows)],
        value=rows["certificate"],
        guarantee=rows["rigorous"],
        predictor=rows["predictor"],
        own_error=rows["test_error"],
    )


def _withheld(rows: "DataFrame") -> "DataFrame":
    return rows[rows["note"].astype(str).str.startswith(WITHHELD)]


def warnings(tables: "Tables") -> Iterator[str]:
    rows = tables["certificates"]
    if len(withheld := _withheld(rows)):
        first = withheld.iloc[0]
        yield (
            f"{len(withheld)} of {len(rows)} certificates are withheld, the first at "
            f"m = {first.m:,} and seed {first.seed}. {first.note.removeprefix(WITHHELD)}"
        )
    # Diverged runs count too, as which ones diverge depends on the data.
    chosen = [row for row, about in _described(rows) if about.is_rigorous and not about.is_implied]
    if len(chosen) > 1 and any(row.candidate_nats < math.log(len(chosen)) - 1e-9 for row in chosen):
        yield (
            "Each certificate holds on its own. To quote the smallest of them, set candidates to "
            f"their number, {len(chosen)}, in each analysis, which pays for the choice."
        )


def claims(variant: "VariantTables") -> Iterator[str]:
    for row, about in _described(first_of_largest(variant.final("certificates"))):
        if math.isnan(row.certificate):
            reason = row.note.removeprefix(WITHHELD).removesuffix(".")
            yield f"There is no {row.theorem} bound at m = {row.m:,}: {reason}."
            continue
        bound = rounded(row.certificate, 3, up=True)
        what = f"{about.noun or f'{about.predictor} network'}'s {_risk(row)}"
        if row.rigorous:
            claim = f"with confidence {row.confidence:.15g}, the {what} is at most {bound}"
        else:
            claim = f"the estimated bound on the {what} is {bound}, at ε = {row.epsilon:.3g}"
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
    for row, about in _described(rows.assign(kind=kinds(rows)).drop_duplicates("kind")):
        if about.is_implied:
            continue
        bound, error = rounded(row.certificate, 3, up=True), rounded(row.test_error, 3)
        how, who = (template.format(row) for template in about.sentence)
        if row.rigorous:
            sentence = f"{how}, {who} is certified to err on at most {bound} of new ones, at "
            sentence += f"confidence {row.confidence:.15g}; its test error is {error}."
        else:
            sentence = f"An estimate, and no certificate: {who} errs on at most {bound}."
        sentence += "" if _risk(row) == "error" else f" Errors are counted by {_risk(row)}."
        yield sentence + (f" That is {VACUOUS}." if row.vacuous else "")


def brief(tables: "Tables") -> Brief:
    rows = tables.final("certificates").dropna(subset="certificate")
    caption = "Each bound holds on its own, at the confidence beside it."
    if rows["seed"].nunique() > 1:
        caption += " Each line is the seed with the largest bound."
    if withheld := len(_withheld(tables.final("certificates"))):
        caption += f" Withheld and not shown: {withheld}."
    rows = rows.assign(kind=kinds(rows))
    lines = rows.groupby(["variant", "m", "kind", "prior", "rigorous"], sort=False)
    rows = rows.loc[lines["certificate"].idxmax()]
    if "repeated" in rows and rows["repeated"].any():
        caption += " Each bound counts repeated inputs as errors, beyond the observed ones."
    described = _described(rows)
    captions = dict.fromkeys(about.caption for _, about in described if about.caption)
    heads = {"predictor": "Predictor", "m": "m", "mc_error": "Observed error", "kl": "KL"}
    if any(about.size not in ("", "kl") for _, about in described):
        sizes = [
            round(getattr(row, about.size), 0) if about.size else math.nan
            for row, about in described
        ]
        names = dict.fromkeys(about.size for about in ABOUT.values() if about.size)
        rows, heads["kl"] = rows.assign(kl=sizes), ", ".join(names).replace("kl", "KL")
    rows = rows.assign(
        predictor=rows["kind"].where(rows["rigorous"], rows["kind"].astype(str) + " (estimate)"),
        confidence=[f"{value:.15g}" if value > 0 else "–" for value in rows["confidence"]],
    )
    heads |= {"certificate": "Bound", "confidence": "Conf.", "test_error": "Test error"}
    return listed(rows, heads, " ".join([caption, *captions]))._replace(left=1)


def breakdowns(variant: "VariantTables") -> Iterator[Breakdown]:
    for row, about in _described(first_of_largest(variant.final("certificates"))):
        if row.rigorous and about.parts:
            title = f"The certificate by {row.theorem} at m = {row.m:,} and seed {row.seed}"
            yield Breakdown(f"{title}, taken apart", about.parts(row))


def terms(tables: "Tables") -> Iterator[Term]:
    yield Term(
        "Certificate",
        "An upper bound on the error on new examples, which a theorem guarantees with the stated "
        "confidence. It is vacuous if a constant guess does as well.",
    )
    used = [about for _, about in _described(tables["certificates"])]
    yield from dict.fromkeys(Term(*entry) for about in used for entry in about.glossary)
    yield from dict.fromkeys(Term(k.theorem, k.meaning, k.formula, k.source) for k in used)
