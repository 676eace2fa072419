"""Rank all that a study's tables declare for grading. The measures and the scorecard share it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from genbounds.core.arrays import Array, Row
from genbounds.report import briefs
from genbounds.report.about_validity import refuted
from genbounds.report.declarations import Brief, Derived, Figure, StudyFacts, Table, Term
from genbounds.report.ranking import BASELINE, ERROR_ALONG, MAX_RUNS, RANKING
from genbounds.report.risks import other_risk
from genbounds.report.tables import RUN, Tables, variant_label
from genbounds.report.wording import MIN_GRADED, joined

if TYPE_CHECKING:
    from pandas import DataFrame

    from genbounds.report.ranking.frames import Ranker

NAMED, MAX_SETTINGS = 3, 5


def _ranked_apart(tables: Tables) -> list[str]:
    """List the swept settings of analyses. Each value repeats the networks, so it is ranked
    alone."""
    return [key for key in tables.sweep if key.startswith("analyses.")]


def _rankers(
    tables: Tables, facts: StudyFacts
) -> Iterator[tuple[Row, "Ranker | None", dict[str, Array]]]:
    from genbounds.report.ranking.frames import Ranker  # Planning must not load pandas.
    from genbounds.report.scorecard import entry_names, graded_values, marked

    runs, apart, values = tables.converged("runs"), _ranked_apart(tables), graded_values(tables)
    sizes = {variant_label(swept): size for swept, size in facts.test_sizes}
    values = values.assign(name=marked(entry_names(values), tables)).drop_duplicates([*RUN, "name"])
    wide = values.pivot(index=RUN, columns="name", values="value")[values["name"].unique()]
    if runs.empty:
        return
    for key, part in runs.groupby(apart, sort=False) if apart else [((), runs)]:
        own = wide.reindex(part.set_index(RUN).index)
        varied = [k for k in ("m", *tables.sweep) if part[k].nunique(dropna=False) > 1]
        gaps = (part["test_error"] - part["train_error"]).to_numpy(float)
        details = (gaps, part["variant"].map(sizes).to_numpy(float), part["seed"].to_numpy())
        ranker = Ranker(part[varied], *details) if len(part) <= MAX_RUNS else None
        measures = {name: column.to_numpy(float) for name, column in own.items()}
        yield dict(zip(apart, key, strict=True)), ranker, measures


def _rows(tables: Tables, facts: StudyFacts) -> Derived:
    rows: list[Row] = []
    for cells, ranker, measures in _rankers(tables, facts):
        too_many = f"more than {MAX_RUNS:,} runs are not ranked"
        unranked = [{"measure": name, "runs": 0, "note": too_many} for name in measures]
        ranked = ranker.ranking(measures) if ranker else unranked
        rows += [
            {**cells, **row} for row in sorted(ranked, key=lambda k: _is_out(k["measure"], tables))
        ]
    by_setting = dict.fromkeys(k for row in rows for k in row if k not in (*RANKING, *tables.sweep))
    return Derived(_ranked_apart(tables), rows, list(by_setting))


def _is_out(name: str, tables: Tables) -> bool:
    """A refuted bound comes last and is never praised, however well it orders the runs."""
    return name.removesuffix(" (refuted)") in refuted(tables)


def _environments(tables: Tables, facts: StudyFacts) -> Derived:
    rows = [
        {**cells, **row}
        for cells, ranker, measures in _rankers(tables, facts)
        for row in (ranker.environments(measures) if ranker else ())
    ]
    return Derived(_ranked_apart(tables), rows)


def _with_scores(rows: "DataFrame", column: str, form: str) -> str:
    return joined([f"{k.measure} ({getattr(k, column):{form}})" for k in rows.itertuples()])


def _verdict(rows: "DataFrame") -> Iterator[str]:
    if not (judged := rows.dropna(subset="sign_error_balanced")).empty:
        most = judged["environments"].max()
        judged = judged[judged["environments"] >= most / 2]
        baseline, judged = (
            judged[is_baseline := judged["measure"] == BASELINE],
            judged[~is_baseline],
        )
        if judged.empty:
            return
        best = _with_scores(judged.head(NAMED), "sign_error_balanced", ".2f")
        yield f"The lowest sign-error, with all settings weighed alike (0.5 is chance): {best}."
        for score in baseline["sign_error_balanced"]:
            better = int((judged["sign_error_balanced"] < score).sum())
            yield f"{better} of {len(judged)} beat 1/√m, which gets {score:.2f} from m alone."
        failing = int((judged["sign_error_max"] > 0.5).sum())
        somewhere = f"at least one of the {most:,.0f} environments"
        yield f"{failing} of {len(judged)} do worse than chance in {somewhere}."
    else:
        yield "No environment passes the cut, so there is no sign-error. Use at least 4 seeds."
    if not (leaders := rows.dropna(subset="kendall_tau").nlargest(NAMED, "kendall_tau")).empty:
        yield f"The highest Kendall's τ: {_with_scores(leaders, 'kendall_tau', '+.2f')}."


def _judged(tables: Tables) -> "DataFrame":
    rows = tables["ranking"]
    return rows[rows["runs"] >= MIN_GRADED]


def _summary(tables: Tables) -> Iterator[tuple[str, list[str]]]:
    for label, rows in _judged(tables).groupby("variant", sort=False):
        standing = rows.loc[[not _is_out(name, tables) for name in rows["measure"]]]
        yield ", ".join(filter(None, ("The ranking", label))), list(_verdict(standing))


def _brief(tables: Tables) -> Brief:
    rows = _judged(tables)
    heads: dict[str, str] = {"kendall_tau": "Kendall's τ", "granulated_tau": "Granulated τ"}
    heads |= {"mutual_information": "CMI", "sign_error_balanced": "Sign-error"}
    along = [name for name in rows if name.startswith(ERROR_ALONG) and rows[name].notna().any()]
    if 1 < len(along) <= MAX_SETTINGS:
        heads |= {k: k.removeprefix(ERROR_ALONG).rpartition(".")[2] for k in along}
    else:
        heads |= {"sign_error_max": "Largest", "worst_setting": "Worst along"}
    heads = {"measure": "Measure"} | {k: head for k, head in heads.items() if rows[k].notna().any()}
    caption = "How well each orders the networks by their generalization gap, the best first."
    if along[1:]:
        caption += " The sign-error is the mean of those along each setting."
    if "certificates" in tables and other_risk(tables["certificates"]):
        caption += " That gap is of the plain error by rows, so no other risk's bound is ranked."
    return briefs.listed(rows, heads, caption)._replace(left=1)


def _terms(tables: Tables) -> Iterator[Term]:
    yield Term(
        "Rank correlation (Kendall's τ)",
        "1 if a measure orders all runs as their generalization gap does, and −1 if in reverse. "
        "A tie counts 0.",
    )
    yield Term("Granulated τ", "The mean τ over pairs of runs that differ in exactly one setting.")
    yield Term(
        "Conditional mutual information (CMI)",
        "How much a measure's order tells of the gap's once two settings are known, from 0 to 1. "
        "A measure that is always wrong gets 1 too.",
    )
    yield Term(
        "Environment",
        "Two combinations of settings that differ in exactly one, with all their seeds. It counts "
        "if enough pairs of runs have gaps that the test set can tell apart.",
    )
    yield Term(
        "Sign-error",
        "The weighted share of an environment's pairs that a measure puts in the wrong order. "
        "Guessing gets 0.5. The ranking averages it within each setting, and then over those.",
    )


ENVIRONMENTS = (
    *("measure", "varied_setting", "varied_values", "fixed_settings"),
    *("sign_error", "effective_pairs"),
)
RANKING_TABLES = (
    Table(
        "ranking", RANKING, position=986, derive=_rows, summary=_summary, brief=_brief, terms=_terms
    ),
    Table("environments", ENVIRONMENTS, position=987, latex=False, derive=_environments),
)
RANKING_FIGURE = Figure("ranking", "The ranking", position=15, drawn_in="ranking", main=True)
