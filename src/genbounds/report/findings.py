"""What a study found, in sentences that follow from its numbers, whichever way they fall."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from genbounds.report.numbers import rounded
from genbounds.report.quantities import bound_quantity, final_certificates
from genbounds.report.tables import Tables

MOST_VARIANTS = 16
MOST_NAMED = 8
NEARLY_VACUOUS = 0.5
CLEAR_GAP = 0.1


def warnings(tables: Tables) -> list[str]:
    runs, found = tables["runs"], []
    for status, what in (("max_epochs", "reached max_epochs"), ("diverged", "diverged")):
        failed = runs[runs["status"] == status]
        names = [
            ", ".join(filter(None, (f"m={run.m}", f"seed={run.seed}", run.variant)))
            for run in failed.head(MOST_NAMED).itertuples()
        ]
        if names:
            found.append(
                f"{len(failed)} of {len(runs)} runs {what}, and did not converge. Slopes and "
                f"findings leave them out: {'; '.join(names)}{'; …' * (len(failed) > MOST_NAMED)}."
            )
    if "certificates" in tables:
        # Diverged runs count too, as which ones diverge depends on the data.
        rows = tables["certificates"]
        # A vote's certificate holds whenever its stochastic network's does.
        rows = rows[(rows["prior"] != "private") & (rows["predictor"] != "majority vote")]
        if len(rows) > 1 and (rows["candidate_nats"] < math.log(len(rows)) - 1e-9).any():
            found.append(
                "Each certificate holds on its own. To quote the smallest of them, set "
                f"pac_bayes.candidates to their number, {len(rows)}, which pays for the choice."
            )
    return found


def findings(tables: Tables) -> dict[str, list[str]]:
    """For each of the first variants, by its label."""
    return {variant: list(_about(tables, variant)) for variant in tables.variants[:MOST_VARIANTS]}


def _about(tables: Tables, variant: str) -> Iterator[str]:
    def rows(name: str) -> pd.DataFrame:
        table = tables.converged(name)
        return table[table["variant"] == variant]

    if "certificates" in tables:
        final = final_certificates(tables)
        yield from _certificates(final[final["variant"] == variant])
    if rows("runs").empty:
        yield "No run converged, so there is no trend to report."
        return
    fits = tables["slopes"][tables["slopes"]["variant"] == variant].set_index("quantity")
    yield _test_error(rows("runs"), fits)
    if "bounds" in tables and not rows("bounds").empty:
        yield from _bounds(rows("bounds"), fits)
    if "s_prime" in tables and not rows("s_prime").empty:
        yield _s_prime(rows("s_prime"))
        if not (certified := rows("s_prime").dropna(subset="certificate")).empty:
            yield _stochastic_s_prime(_at_largest(certified))
    if "margin_histograms" in tables:
        largest = _at_largest(rows("runs"))
        yield (
            f"At m = {largest.m:,.0f} the mean margin is {rounded(largest.mean_train_margin, 3)} "
            f"on training data and {rounded(largest.mean_test_margin, 3)} on test data."
        )
    if "distance_between_solutions" in fits.index:
        fit = fits.loc["distance_between_solutions"]
        yield f"The distance between two solutions {_trend(fit)}{_slope(fit)}."


def _at_largest(rows: pd.DataFrame) -> Any:
    return rows[rows["m"] == rows["m"].max()].mean(numeric_only=True)


def _trend(fit: Any) -> str:
    if pd.isna(fit.slope):
        return "has no slope in m"
    if pd.isna(fit.ci_low):
        way = "is higher" if fit.slope > 0 else "is lower" if fit.slope < 0 else "is the same"
        return f"{way} at the larger size"
    if fit.ci_low > 0:
        return "grows with m"
    return "falls with m" if fit.ci_high < 0 else "shows no clear trend in m"


def _slope(fit: Any) -> str:
    if pd.isna(fit.ci_low):
        return "" if pd.isna(fit.slope) else f" (slope {fit.slope:+.2f}, from two runs)"
    return f" (slope {fit.slope:+.2f}, 95% interval {fit.ci_low:+.2f} to {fit.ci_high:+.2f})"


def _test_error(runs: pd.DataFrame, fits: pd.DataFrame) -> str:
    means = runs.groupby("m")["test_error"].mean()
    ends = " and ".join(f"{means[m]:.3f} at m = {m:,}" for m in sorted({*means.index[[0, -1]]}))
    fit = fits.loc["test_error"]
    if pd.isna(fit.slope):
        return f"The test error is {ends}."
    return f"The test error {_trend(fit)}{_slope(fit)}: it is {ends}."


def _bounds(bounds: pd.DataFrame, fits: pd.DataFrame) -> Iterator[str]:
    error_falls = fits.loc["test_error"].ci_high < 0
    valued = bounds.dropna(subset="value")
    for bound, of_bound in bounds.groupby("bound", sort=False):
        rules = set(valued.loc[valued["bound"] == bound, "margin_rule"])
        rule = next((r for r in ("target", "none", "median", "best") if r in rules), None)
        if rule is None:
            yield f"{bound} has no value: {of_bound['note'].iloc[0]}."
            continue
        fit = fits.loc[bound_quantity(bound, rule)]
        last = _at_largest(valued[(valued["bound"] == bound) & (valued["margin_rule"] == rule)])
        name = bound if rule == "none" else f"At the {rule} margin, {bound}"
        trend = "" if pd.isna(fit.slope) else f" {_trend(fit)}{_slope(fit)}, and"
        sentence = f"{name}{trend} is {rounded(last.value, 3)} at m = {last.m:,.0f}."
        if error_falls and fit.ci_low > 0:
            sentence += " It moves against the test error, so it does not explain it."
        elif error_falls and fit.ci_high < 0:
            sentence += " It moves the same way as the test error."
        yield sentence
    if not (guaranteed := bounds.dropna(subset="guarantee")).empty:
        best = _first_of_largest(guaranteed)["guarantee"].min()  # holds for all γ at once
        yield (
            "Those terms omit constants and are not guarantees. With its constants, bartlett17 is "
            f"{rounded(best, 3, up=True)} for the largest size's first seed"
            f"{', which is vacuous' if best >= 1 else ''}."
        )


def _first_of_largest(rows: pd.DataFrame) -> pd.DataFrame:
    """One run, as a mean or a minimum over runs would not hold at the stated confidence."""
    rows = rows[rows["m"] == rows["m"].max()]
    return rows[rows["seed"] == rows["seed"].min()]


def _certificates(rows: pd.DataFrame) -> Iterator[str]:
    for row in _first_of_largest(rows).itertuples():
        if pd.isna(row.certificate):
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
        sentence += " The bound is vacuous: guessing does as well." if row.vacuous else ""
        yield sentence if row.rigorous else f"{sentence} It is {row.note}."


def _s_prime(rows: pd.DataFrame) -> str:
    last = _at_largest(rows)
    gap = last.uniform_convergence_lower_bound
    facts = (
        f"At m = {last.m:,.0f} the error on S′ is {last.s_prime_error:.3f} and the test error is "
        f"{last.test_error:.3f}."
    )
    if gap < CLEAR_GAP:
        return f"{facts} S′ is not clearly harder, so it shows no failure of uniform convergence."
    verdict = "fails" if gap >= NEARLY_VACUOUS else "is weakened, but does not plainly fail"
    return f"{facts} No uniform-convergence bound can be below about {gap:.2f}: here it {verdict}."


def _stochastic_s_prime(last: Any) -> str:
    facts = (
        f"The stochastic network's error is {last.stochastic_s_prime_error:.3f} on S′ and "
        f"{last.stochastic_test_error:.3f} on test data"
    )
    if last.stochastic_test_error > NEARLY_VACUOUS - CLEAR_GAP:
        return f"{facts}: it does little better than guessing."
    if last.stochastic_s_prime_error - last.stochastic_test_error < CLEAR_GAP:
        return f"{facts}: for it, S′ is not clearly harder."
    return f"{facts}: S′ is clearly harder for it too."
