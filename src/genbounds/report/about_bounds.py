"""Say what the report shows of the margin bounds, and give the verdict on each one's trend."""

import inspect
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from genbounds.core.rounding import rounded
from genbounds.measures.bounds import bound_quantity
from genbounds.measures.terms import MEASURES, CountingTerm, MarginTerm
from genbounds.report.about_validity import claimed, is_trusted, refuted
from genbounds.report.briefs import even, over_seeds, some_sizes
from genbounds.report.declarations import TRAINED, Brief, Graded, Quantity, Term
from genbounds.report.risks import about_errors, other_risk
from genbounds.report.tables import RUN, Tables, VariantTables
from genbounds.report.wording import (
    MIN_RUNS,
    MIN_SIZES,
    at_largest,
    beside_error,
    first_of_largest,
    joined,
    trend,
    turning,
    turns,
)

if TYPE_CHECKING:
    from pandas import DataFrame, Series

RULES = ("target", "none", "median", "best")
SYMBOLS = (
    "Wₖ is the matrix of layer k, of d; Zₖ its initial value; Δₖ = Wₖ − Zₖ; sₖ its spectral norm; "
    "h the largest width; and ρ the product of the activations' Lipschitz constants."
)
FOR_CLASSES = "The norm bounds are defined only for classes, so real targets have none."
FOR_ROWS = (
    "The norm bounds' theorems need independent rows, and these come in groups. So no guarantee "
    "is given, and the m in a term's formula is the number of rows."
)


def _at_first_rule(rows: "DataFrame") -> "DataFrame":
    """Keep each bound's rows at the first margin rule that gave it a value."""
    rows = rows.dropna(subset="value")
    order = rows["margin_rule"].map(RULES.index)
    return rows[order == order.groupby([rows["variant"], rows["bound"]]).transform("min")]


def quantities(tables: Tables) -> Iterator[Quantity]:
    rows = tables.converged("bounds")
    yield Quantity(rows, [*map(bound_quantity, rows["bound"], rows["margin_rule"])], rows["value"])
    rows = rows[rows["margin_rule"] == "target"]
    yield Quantity(rows, [f"{bound}_times_b" for bound in rows["bound"]], rows["value_times_b"])
    rows = tables["bounds"][tables["bounds"]["bound"] == "vc_dimension"]
    yield Quantity(rows, "vc_capacity", (rows["value"] ** 2 * rows["m"]).round(), sloped=False)


def graded(tables: Tables) -> Iterator[Graded]:
    rows = tables["bounds"].merge(tables["runs"][[*RUN, "test_error"]], on=RUN)
    names = list(map(bound_quantity, rows["bound"], rows["margin_rule"]))
    yield Graded(rows, names, rows["value"], False, TRAINED, rows["test_error"])
    names = [f"{name}_guarantee" for name in names]
    yield Graded(rows, names, rows["guarantee"], True, TRAINED, rows["test_error"])


def _has_none(tables: Tables) -> bool:
    """Tell whether the labels are real targets, and no function of the user's gave a value."""
    return bool(other_risk(tables["runs"])) and bool(tables["bounds"]["value"].isna().all())


def findings(variant: VariantTables) -> Iterator[str]:
    if _has_none(variant.tables):
        yield FOR_CLASSES
        return
    bounds, fits = variant.converged("bounds"), variant.slopes()
    error = fits.loc["test_error"]
    valued = bounds.dropna(subset="value")
    for bound, of_bound in bounds.groupby("bound", sort=False):
        rules = set(valued.loc[valued["bound"] == bound, "margin_rule"])
        rule = next((r for r in RULES if r in rules), None)
        if rule is None:
            yield f"{bound} has no value: {of_bound['note'].iloc[0]}."
            continue
        fit = fits.loc[bound_quantity(bound, rule)]
        last = at_largest(valued[(valued["bound"] == bound) & (valued["margin_rule"] == rule)])
        sentence = bound if rule == "none" else f"At the {rule} margin, {bound}"
        if not math.isnan(fit.slope):
            sentence += f" {trend(fit)}, and"
        sentence += f" is {rounded(last.value, 3)} at m = {last.m:,.0f}."
        if bound_quantity(bound, rule) in refuted(variant.tables):
            sentence += " It is refuted, so its trend explains nothing."
        elif not turns(fit) and not turns(error) and error.ci_high < 0 < fit.ci_low:
            sentence += " It moves against the test error, so it does not explain it."
        elif not turns(fit) and fit.ci_high < 0 and (rate := beside_error(fit, error)):
            sentence += f" It falls, {rate} (slope {error.slope:+.2f})."
        yield sentence
    if not (guaranteed := bounds.dropna(subset="guarantee")).empty:
        # The guarantee holds for all γ at once, so the minimum is valid.
        best = first_of_largest(guaranteed)["guarantee"].min()
        yield (
            "Those terms omit constants and are not guarantees. With its constants, bartlett17 is "
            f"{rounded(best, 3, up=True)} for the largest size's first seed"
            f"{', which is vacuous' if best >= 1 else ''}."
        )
    elif variant.tables.has_groups:
        yield FOR_ROWS


def _verdict(fit: Any, error: Any, is_plural: bool) -> str:
    """Word the trend of a bound, or of several that share it. Give nothing if there is none."""
    s, it = ("", "they do") if is_plural else ("s", "it does")
    if turns(fit):
        return turning(fit.turns_at, fit.dips_at, is_plural=is_plural)
    if fit.ci_low > 0:
        error_falls = error.ci_high < 0 and not turns(error)
        return f"grow{s} with the data" + error_falls * f", so {it} not explain why the error falls"
    if fit.ci_high < 0:
        return ", ".join(filter(None, (f"fall{s} with the data", beside_error(fit, error))))
    return ""


def _rates(fits: list[Any], error: Any) -> str:
    """Give the slopes where a fall might be taken for the error's."""
    falls = [k.slope_after if turns(k) else k.slope for k in fits]
    if max(falls) >= 0 or turns(error) or not error.ci_high < 0:
        return ""
    ends = " to ".join(dict.fromkeys(f"{slope:+.2f}" for slope in (max(falls), min(falls))))
    if turns(fits[0]):
        return f" (slope {ends} from there; the error's is {error.slope:+.2f} over all sizes)"
    return f" (slope {ends}, against {error.slope:+.2f})"


def answer(variant: VariantTables) -> Iterator[str]:
    rows, slopes = _at_first_rule(variant.converged("bounds")), variant.slopes()
    if _has_none(variant.tables):
        yield FOR_CLASSES
    names = dict(
        zip(rows["bound"], map(bound_quantity, rows["bound"], rows["margin_rule"]), strict=True)
    )
    fits = {k: slopes.loc[name] for k, name in names.items() if name not in refuted(variant.tables)}
    if not fits:
        return
    error = slopes.loc["test_error"]
    if all(math.isnan(fit.ci_high) for fit in fits.values()):
        # Certificates need no trend, and nor does a study of another setting.
        if "certificates" not in variant.tables and "against" not in variant.tables:
            yield (
                f"There are too few runs to judge the trend of {joined(list(fits))}: that needs "
                f"{MIN_SIZES} sizes and {MIN_RUNS} runs."
            )
        return
    alike: dict[str, list[str]] = {}
    for bound, fit in fits.items():
        alike.setdefault(_verdict(fit, error, False), []).append(bound)
    for verdict, bounds in sorted(alike.items(), key=lambda entry: not entry[0]):
        if not verdict:
            yield f"There is no clear trend in {joined(bounds)}."
            continue
        said = _verdict(fits[bounds[0]], error, is_plural := len(bounds) > 1)
        rates = _rates([fits[bound] for bound in bounds], error)
        yield f"The bound{'s' * is_plural} {joined(bounds)} {said}{rates}."


def _floors(tables: Tables, variant: str) -> "Series[float] | None":
    """Average the floor that S′ gives by size, if the study has one that can be trusted."""
    if "s_prime" not in tables:
        return None
    rows = VariantTables(tables, variant).converged("s_prime")
    rows = rows[is_trusted(rows)]
    return rows.groupby("m")["uniform_convergence_lower_bound"].mean() if len(rows) else None


def _slope_cell(fit: Any) -> str:
    if fit is None or math.isnan(fit.slope):
        return "–"
    return "turns" if turns(fit) else f"{fit.slope:+.2f}"


def brief(tables: Tables) -> Brief:
    """List the test error and then each bound, with a column for each of a few sizes."""
    if _has_none(tables):
        return Brief(["m"], {}, FOR_CLASSES)
    runs, rows = tables.converged("runs"), _at_first_rule(tables.converged("bounds"))
    sizes = some_sizes(runs["m"])
    groups: dict[str, list[list[str]]] = {}
    slopes = {(fit.variant, fit.quantity): fit for fit in tables["slopes"].itertuples()}
    for variant, own in runs.groupby("variant", sort=False):
        lines = {("Test error", "test_error"): own.groupby("m")["test_error"].mean()}
        if (floors := _floors(tables, variant)) is not None:
            lines["Floor from S′", ""] = floors
        mine = rows[rows["variant"] == variant]
        for (bound, rule), values in mine.groupby(["bound", "margin_rule"], sort=False):
            name = bound if rule in RULES[:2] else f"{bound} ({rule} γ)"
            name += " (refuted)" * (bound_quantity(bound, rule) in refuted(tables))
            lines[name, bound_quantity(bound, rule)] = values.groupby("m")["value"].mean()
        groups[variant] = []
        for (name, quantity), means in lines.items():
            cells = [name, *even(means.reindex(sizes).tolist())]
            if len(sizes) >= MIN_SIZES:
                cells.append(_slope_cell(slopes.get((variant, quantity))))
            groups[variant].append(cells)
    heads = ["m", *(f"{m:,}" for m in sizes), *(["Slope"] if len(sizes) >= MIN_SIZES else [])]
    caption = "The test error and each bound. A built-in term omits constants, and is no guarantee."
    caption = " ".join(filter(None, (caption, about_errors(tables), tables.has_groups * FOR_ROWS)))
    return Brief(heads, groups, caption + over_seeds(runs), left=1)


def terms(tables: Tables) -> Iterator[Term]:
    if _has_none(tables):
        yield Term("Norm bounds", FOR_CLASSES)
        return
    if tables.has_groups:
        yield Term("Norm bounds", FOR_ROWS)
    yield Term(
        "Margin γ",
        "By how much the right class's output beats the next. γ is the target that training aims "
        "at, the median over the training examples, or the best for the bound.",
    )
    measures = {name: MEASURES.get(name) for name in tables["bounds"]["bound"].unique()}
    for name, measure in measures.items():
        if isinstance(measure, MarginTerm | CountingTerm):
            formula, _, source = (inspect.getdoc(measure.formula) or "").partition("\n\n")
            claim, whole = (
                ("the share of training margins up to γ, plus C/(γ√m)", "C")
                if measure.takes_margin
                else ("the training error plus √(N/m)", "N")
            )
            claim = f"Up to constants and logarithms, the test error is at most {claim}."
            yield Term(name, claim, f"{whole} = {formula}", source)
        else:
            claims = any(bound_quantity(name, rule) in claimed(tables) for rule in RULES)
            said = "It takes delta, and so claims to bound the risk." if claims else ""
            yield Term(name, f"Your own function. {said or 'genbounds claims nothing for it.'}")
    if any(isinstance(measure, MarginTerm) for measure in measures.values()):
        yield Term("Symbols", SYMBOLS)
