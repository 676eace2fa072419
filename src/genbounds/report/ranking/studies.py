"""Rank everything that a study's tables declare for grading, and say what the report shows."""

from collections.abc import Iterator

import pandas as pd

from genbounds.core.arrays import Array, Row
from genbounds.report import briefs
from genbounds.report.declarations import Brief, Derived, StudyFacts
from genbounds.report.ranking.frames import MAX_RUNS, Ranker
from genbounds.report.scorecard import entry_names, graded_values
from genbounds.report.tables import RUN, Tables, variant_label
from genbounds.report.wording import MIN_GRADED, joined

NAMED = 3


def ranked_apart(tables: Tables) -> list[str]:
    """List the swept settings of analyses. Each value repeats the networks, so it is ranked
    alone."""
    return [key for key in tables.sweep if key.startswith("analyses.")]


def _rankers(
    tables: Tables, facts: StudyFacts
) -> Iterator[tuple[Row, Ranker | None, dict[str, Array]]]:
    runs, apart, values = tables.converged("runs"), ranked_apart(tables), graded_values(tables)
    sizes = {variant_label(swept): size for swept, size in facts.test_sizes}
    values = values.assign(name=entry_names(values)).drop_duplicates([*RUN, "name"])
    wide = values.pivot(index=RUN, columns="name", values="value")[values["name"].unique()]
    if runs.empty:
        return
    for key, part in runs.groupby(apart, sort=False) if apart else [((), runs)]:
        own = wide.reindex(pd.MultiIndex.from_frame(part[RUN]))
        varied = [k for k in ("m", *tables.sweep) if part[k].nunique(dropna=False) > 1]
        gaps = (part["test_error"] - part["train_error"]).to_numpy(float)
        details = (gaps, part["variant"].map(sizes).to_numpy(float), part["seed"].to_numpy())
        ranker = Ranker(part[varied], *details) if len(part) <= MAX_RUNS else None
        measures = {name: column.to_numpy(float) for name, column in own.items()}
        yield dict(zip(apart, key, strict=True)), ranker, measures


def ranking(tables: Tables, facts: StudyFacts) -> Derived:
    rows: list[Row] = []
    for cells, ranker, measures in _rankers(tables, facts):
        too_many = f"more than {MAX_RUNS:,} runs are not ranked"
        unranked = [{"measure": name, "runs": 0, "note": too_many} for name in measures]
        rows += [{**cells, **row} for row in (ranker.ranking(measures) if ranker else unranked)]
    return Derived(ranked_apart(tables), rows)


def environments(tables: Tables, facts: StudyFacts) -> Derived:
    rows = [
        {**cells, **row}
        for cells, ranker, measures in _rankers(tables, facts)
        for row in (ranker.environments(measures) if ranker else ())
    ]
    return Derived(ranked_apart(tables), rows)


def _with_scores(rows: pd.DataFrame, column: str, form: str) -> str:
    return joined([f"{k.measure} ({getattr(k, column):{form}})" for k in rows.itertuples()])


def _verdict(rows: pd.DataFrame) -> Iterator[str]:
    if not (judged := rows.dropna(subset="sign_error_mean")).empty:
        most = judged["environments"].max()
        judged = judged[judged["environments"] >= most / 2]
        best = _with_scores(judged.head(NAMED), "sign_error_mean", ".2f")
        yield f"The lowest mean sign-error in {most:,.0f} environments (0.5 is chance): {best}."
        failing = int((judged["sign_error_max"] > 0.5).sum())
        yield f"{failing} of {len(judged)} do worse than chance in at least one environment."
    else:
        yield "No environment passes the cut, so there is no sign-error. Use at least 4 seeds."
    if not (leaders := rows.dropna(subset="kendall_tau").nlargest(NAMED, "kendall_tau")).empty:
        yield f"The highest Kendall's τ: {_with_scores(leaders, 'kendall_tau', '+.2f')}."


def _judged(tables: Tables) -> pd.DataFrame:
    rows = tables["ranking"]
    return rows[rows["runs"] >= MIN_GRADED]


def summary(tables: Tables) -> Iterator[tuple[str, list[str]]]:
    for label, rows in _judged(tables).groupby("variant", sort=False):
        yield ", ".join(filter(None, ("The ranking", label))), list(_verdict(rows))


def brief(tables: Tables) -> Brief:
    rows = _judged(tables)
    heads: dict[str, str] = {"kendall_tau": "Kendall's τ", "granulated_tau": "Granulated τ"}
    heads |= {"mutual_information": "CMI", "sign_error_mean": "Sign-error"}
    heads |= {"sign_error_max": "Largest", "worst_setting": "Worst along"}
    heads = {"measure": "Measure"} | {k: head for k, head in heads.items() if rows[k].notna().any()}
    caption = "How well each orders the networks by their generalization gap, the best first."
    return briefs.listed(rows, heads, caption)._replace(left=1)
