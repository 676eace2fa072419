"""What the report says of certificates. None is ever averaged or rounded down.

All that is particular to a kind of row comes from its ``About``, in its method's folder.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from genbounds.certificates.premises import WITHHELD
from genbounds.certificates.row import About
from genbounds.certificates.statements import draws, scored
from genbounds.core.rounding import rounded
from genbounds.methods.table import ABOUT
from genbounds.report.briefs import even, listed
from genbounds.report.declarations import Breakdown, Brief, Graded, Quantity, Term
from genbounds.report.risks import (
    about_what,
    is_part,
    is_plain,
    on_what,
    other_risk,
    wholes,
    worded,
)
from genbounds.report.tables import RUN
from genbounds.report.wording import first_of_largest, joined

if TYPE_CHECKING:
    from pandas import DataFrame

    from genbounds.report.tables import Tables, VariantTables

MAX_CLASSES = 4  # With more, an answer names only the class with the largest bound.
MATTERS = 0.1  # The short table shows a term that reaches this share of its neighbour.
MAX_TOLD = 4  # With more kinds of certificate, an answer tells only of the first two.


def _about(row: Any) -> About:
    about = ABOUT[row.theorem, row.predictor]
    return (
        replace(about, **about.otherwise(row)) if about.otherwise and not is_plain(row) else about
    )


def _described(rows: "DataFrame") -> list[tuple[Any, About]]:
    return [(row, _about(row)) for row in rows.itertuples()]


def _vacuous(row: Any) -> str:
    return f"vacuous: {worded(row).constant} does as well"


def _beside(row: Any) -> str:
    """Give what a bound is compared with. A class may be absent from the test set."""
    if math.isnan(row.test_error):
        tested = "the test set gives no value for it"
    else:
        name = "its test error" if is_plain(row) else "on the test set it"
        tested = f"{name} is {rounded(row.test_error, 3)}"
    if is_plain(row) or math.isnan(getattr(row, "baseline", math.nan)):
        return tested
    return f"{tested}, and the baseline is {rounded(row.baseline, 3)}"


def _worst(row: Any) -> str:
    return "as errors" if is_plain(row) else "at the worst loss"


def entry_of(row: Any) -> str:
    """Name the row's entry in the list of ``tightest``, if it is one."""
    return entry if isinstance(entry := getattr(row, "entry", ""), str) else ""


def _apart_from_entries(rows: "DataFrame") -> tuple["DataFrame", "DataFrame"]:
    """Return the rows that are no entries of ``tightest``, and each run's smallest entry."""
    entries = rows.loc[[bool(entry_of(row)) for row in rows.itertuples()]]
    claimed = wholes(entries).dropna(subset="certificate")
    return rows.drop(entries.index), claimed.loc[claimed.groupby(RUN)["certificate"].idxmin()]


def _leading_first(rows: "DataFrame") -> "DataFrame":
    is_later = [not _about(row).leads or bool(entry_of(row)) for row in rows.itertuples()]
    return rows.assign(is_later=is_later).sort_values("is_later", kind="stable")


def kinds(rows: "DataFrame") -> list[str]:
    """Name each row's predictor in words that tell the deterministic ones apart."""
    return [
        (f"tightest: {entry_of(row)}" if entry_of(row) else about.label or about.predictor)
        + (f", class {worded(row).label}" if is_part(row) else "")
        for row, about in _described(rows)
    ]


def quantities(tables: "Tables") -> Iterator[Quantity]:
    followed: dict[tuple[str, str], list[About]] = {}
    for about in ABOUT.values():
        for quantity in about.quantities.items():
            followed.setdefault(quantity, []).append(about)
    for (name, column), sharing in followed.items():
        rows = (tables.converged if sharing[0].needs_convergence else tables.final)("certificates")
        rows = wholes(_apart_from_entries(rows)[0])
        rows = rows.loc[[ABOUT[k.theorem, k.predictor] in sharing for k in rows.itertuples()]]
        yield Quantity(rows, name, rows[column], sloped=sharing[0].is_rigorous)
    smallest = _apart_from_entries(tables.final("certificates"))[1]
    yield Quantity(smallest, "tightest", smallest["certificate"])


def graded(tables: "Tables") -> Iterator[Graded]:
    """Grades compare a bound with the plain error, so those on other risks get none."""
    rows = tables.final("certificates").dropna(subset="certificate")
    others, smallest = _apart_from_entries(rows.loc[list(map(is_plain, rows.itertuples()))])
    rows = rows.loc[[*others.index, *smallest.index]]
    yield Graded(
        rows,
        bound=[
            "tightest" if entry_of(k) else about.graded_as.format(k)
            for k, about in _described(rows)
        ],
        value=rows["certificate"],
        guarantee=rows["rigorous"],
        predictor=rows["predictor"],
        own_error=rows["test_error"],
    )


def _withheld(rows: "DataFrame") -> "DataFrame":
    return rows[rows["note"].astype(str).str.startswith(WITHHELD)]


def warnings(tables: "Tables") -> Iterator[str]:
    rows = wholes(tables["certificates"])
    if len(withheld := _withheld(rows)):
        first = withheld.iloc[0]
        yield (
            f"{len(withheld)} of {len(rows)} certificates are withheld, the first at "
            f"m = {first.m:,} and seed {first.seed}. {first.note.removeprefix(WITHHELD)}"
        )


def claims(variant: "VariantTables") -> Iterator[str]:
    for row, about in _described(_leading_first(first_of_largest(variant.final("certificates")))):
        if math.isnan(row.certificate):
            if not is_part(row):
                reason = row.note.removeprefix(WITHHELD).removesuffix(".")
                yield f"There is no {row.theorem} bound at m = {row.m:,}: {reason}."
            continue
        risk = worded(row)
        what = f"{about.noun or f'{about.predictor} network'}'s {risk.name}"
        what += "" if is_plain(row) else f" {on_what(row)}"
        if row.rigorous:
            bound = risk.at_most(row.certificate)
            claim = f"with confidence {row.confidence:.15g}, the {what} is {bound}"
        else:
            bound = rounded(row.certificate, 3, up=True)
            claim = f"the estimated bound on the {what} is {bound}, at ε = {row.epsilon:.3g}"
        how = entry_of(row) or row.theorem
        sentence = f"At m = {row.m:,} and seed {row.seed}, {claim} ({how}); {_beside(row)}."
        if row.rigorous and row.repeated and not is_part(row):
            sentence += f" It counts {row.repeated:,.0f} repeated inputs {_worst(row)}."
        if row.vacuous:
            sentence += f" The bound is {_vacuous(row)}."
        yield sentence if row.rigorous else f"{sentence} It is {row.note}."


def _by_class(whole: Any, rows: "DataFrame") -> str:
    same = (rows["theorem"] == whole.theorem) & (rows["predictor"] == whole.predictor)
    parts = [k for k in rows[same].itertuples() if is_part(k) and entry_of(k) == entry_of(whole)]
    if len(parts) > MAX_CLASSES:
        worst = max(parts, key=lambda row: float(row.certificate))
        bound = worded(worst).at_most(worst.certificate)
        return (
            f" Each class's error is {bound}, which is the bound for class {worded(worst).label}."
        )
    each = [
        f"{rounded(row.certificate, 3, up=True)} for class {worded(row).label}"
        + (" (vacuous)" if row.vacuous else "")
        for row in parts
    ]
    return f" Its error is at most {joined(each)}." if each else ""


def answer(variant: "VariantTables") -> Iterator[str]:
    rows = first_of_largest(variant.final("certificates"))
    for note in _withheld(rows)["note"].unique()[:1]:
        yield f"A certificate is withheld. {note.removeprefix(WITHHELD)}"
    rows = rows.dropna(subset="certificate")
    if opening := about_what(rows):
        yield opening
    others, smallest = _apart_from_entries(rows)
    told = wholes(rows.loc[[*smallest.index, *_leading_first(others).index]])
    described = _described(told.assign(kind=kinds(told)).drop_duplicates("kind"))
    described = [(row, about) for row, about in described if not about.is_implied]
    shown = described if len(described) <= MAX_TOLD else described[:2]
    for row, about in shown:
        risk, bound = worded(row), worded(row).at_most(row.certificate)
        how, who = (template.format(row, draws=draws(row)) for template in about.sentence)
        who = f"the best that tightest found ({entry_of(row)})" if entry_of(row) else who
        if row.rigorous:
            claim = (
                f" to err on {bound} of new ones"
                if is_plain(row)
                else f": its {risk.name} is {bound}"
            )
            sentence = f"{how}, {who} is certified{claim}, at confidence {row.confidence:.15g}; "
            sentence += f"{_beside(row)}."
        else:
            sentence = f"An estimate, and no certificate: {who} errs on {bound}."
        if row.vacuous:
            sentence += f" {'That' if is_plain(row) else 'The bound'} is {_vacuous(row)}."
        yield sentence + _by_class(row, rows)
    if more := len(described) - len(shown):
        yield f"The table has {more} more certificates."


def brief(tables: "Tables") -> Brief:
    rows = tables.final("certificates").dropna(subset="certificate")
    caption = "Each bound holds on its own, at the confidence beside it."
    if rows["seed"].nunique() > 1:
        caption += " Each line is the seed with the largest bound."
    if withheld := len(_withheld(wholes(tables.final("certificates")))):
        caption += f" Withheld and not shown: {withheld}."
    # The classes come last, so that a table which is cut short still shows every method.
    part = [row.risk if is_part(row) else "" for row in rows.itertuples()]
    rows = rows.assign(kind=kinds(rows), part=part)
    lines = rows.groupby(["variant", "m", "kind", "part", "prior", "rigorous"], sort=False)
    rows = rows.loc[lines["certificate"].idxmax()]
    runs = rows.groupby(["variant", "m"], sort=False).ngroup()
    rows = _leading_first(rows.assign(run=runs)).sort_values("run", kind="stable")
    rows = rows.sort_values("part", key=lambda cells: cells != "", kind="stable")
    if risk := other_risk(rows):
        caption = f"{about_what(rows)} {caption}"
    if any(part):
        caption += " A predictor's bounds on the classes hold at once with its balanced one."
    if "repeated" in rows and rows["repeated"].any():
        worst = "at the worst loss" if risk else "as errors"
        caption += f" Each bound counts repeated inputs {worst}, beyond the observed ones."
    described = _described(rows)
    captions = dict.fromkeys(about.caption for _, about in described if about.caption)
    heads = {"predictor": "Predictor", "m": "m", "mc_error": "Observed error", "kl": "KL"}
    if any(about.size not in ("", "kl") for _, about in described):
        sizes = [
            round(getattr(row, about.size), 0) + 0 if about.size else math.nan
            for row, about in described
        ]
        names = dict.fromkeys(about.size for about in ABOUT.values() if about.size)
        rows, heads["kl"] = rows.assign(kl=sizes), ", ".join(names).replace("kl", "KL")
    rows = rows.assign(
        predictor=rows["kind"].where(rows["rigorous"], rows["kind"].astype(str) + " (estimate)"),
        confidence=[f"{value:.15g}" if value > 0 else "–" for value in rows["confidence"]],
    )
    if (rows["union_nats"] > MATTERS * rows["kl"].fillna(0)).any():
        heads["union_nats"] = "Union"
        caption += " Union is the price of all choices in nats, which the theorem adds to the KL."
    if (rows["mc_error_bound"] - rows["mc_error"] > MATTERS * rows["certificate"].abs()).any():
        heads["mc_error_bound"] = "With MC"
        caption += " With MC is the observed error after allowing for the Monte Carlo's noise."
    heads |= {"certificate": "Bound"}
    if risk and (other := risk.root or risk.complement):
        cells = [risk.follows(bound) for bound in rows["certificate"]]
        rows = rows.assign(follows=even([*map(float, cells)], up=True) if risk.root else cells)
        heads["follows"] = f"{other} {'≤' if risk.root else '≥'}"
    heads |= {"confidence": "Conf.", "test_error": "Test error"}
    # The plain table gets no baseline, as an audit compares its numbers with an earlier release's.
    if risk:
        heads |= {"mc_error": "Obs.", "test_error": "Test", "baseline": "Baseline"}
        caption += " Obs. is what was observed on the scored data, which gave the baseline too."
        if not any(about.size for _, about in described):
            del heads["kl"]
    return listed(rows, heads, " ".join([caption, *captions]))._replace(left=1)


def breakdowns(variant: "VariantTables") -> Iterator[Breakdown]:
    rows = first_of_largest(variant.final("certificates"))
    others, smallest = _apart_from_entries(rows)
    for row, about in _described(
        wholes(rows.loc[[*smallest.index, *_leading_first(others).index]])
    ):
        if row.rigorous and about.parts:
            on = "" if is_plain(row) else f" on the {worded(row).name}"
            title = f"The certificate{on} by {row.theorem} at m = {row.m:,} and seed {row.seed}"
            yield Breakdown(f"{title}, taken apart", about.parts(row))


def terms(tables: "Tables") -> Iterator[Term]:
    rows = wholes(tables["certificates"])
    risk = other_risk(rows)
    yield Term(
        "Certificate",
        f"An upper bound on the {'risk' if risk else 'error on new examples'}, which a "
        "theorem guarantees with the stated confidence. It is vacuous if "
        f"{'it is not below the baseline' if risk else 'a constant guess does as well'}.",
    )
    if risk:
        yield Term(f"The risk: {risk.name}", f"{risk.meaning} {about_what(rows)}")
        units = " or ".join(dict.fromkeys(map(scored, rows.itertuples())))
        yield Term(
            "L, X, n and kl",
            f"In a formula, L is the risk, and X is the loss on one of the n scored {units}. Both "
            "are shares of the loss's range, from 0 to 1. Tables give the risk's own units."
            + (" A group's loss is the mean over its rows." if tables.has_groups else ""),
            "kl(q‖L) = q ln(q/L) + (1 − q) ln((1 − q)/(1 − L))",
        )
    # A withheld row names no tail, so it has no formula.
    used = [k for row, k in _described(rows) if is_plain(row) or not math.isnan(row.certificate)]
    yield from dict.fromkeys(Term(*entry) for about in used for entry in about.glossary)
    yield from dict.fromkeys(Term(k.theorem, k.meaning, k.formula, k.source) for k in used)
