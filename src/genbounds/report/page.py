"""Render the HTML page. Images are embedded, and all text is escaped."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml

from genbounds.core.rounding import rounded, shown
from genbounds.report.briefs import brief_of, fixed
from genbounds.report.declarations import Figure
from genbounds.report.summary import Summary
from genbounds.report.tables import Tables, VariantTables

MAX_ROWS = 200
MAX_VARIANTS = 16
MAX_TAKEN_APART = 4

Section = dict[str, Any]
"""A section holds what the template shows of one study."""


def findings(tables: Tables) -> dict[str, list[str]]:
    """Collect the findings of the first few variants, by label."""
    variants = tables.variants[:MAX_VARIANTS]
    return {variant: list(_about(VariantTables(tables, variant))) for variant in variants}


def _about(variant: VariantTables) -> Iterator[str]:
    for table in variant.tables.declared:
        yield from table.claims(variant)
    if variant.converged("runs").empty:
        yield "No run converged, so there is no trend to report."
        return
    for table in variant.tables.declared:
        yield from table.findings(variant)


def _table(name: str, frame: pd.DataFrame) -> dict[str, Any]:
    columns = [column for column in frame if column != "variant"]
    rows = frame.head(MAX_ROWS).to_dict("records")
    cells = [[shown(column, row[column]) for column in columns] for row in rows]
    return {"name": name, "columns": columns, "rows": cells, "total": len(frame)}


def _breakdowns(tables: Tables) -> Iterator[dict[str, Any]]:
    for label in tables.variants[:MAX_TAKEN_APART]:
        variant = VariantTables(tables, label)
        for title, totals in (k for table in tables.declared for k in table.breakdowns(variant)):
            # A user's own loss may be negative, and a target's units may be of any size.
            zero, last = min(0, *(total for _, total in totals)), totals[-1][1]
            ends = [100 * (total - zero) / (last - zero or 1) for _, total in totals]
            written = fixed if 1e-4 <= abs(last) < 100 else rounded
            steps = []
            for (text, total), start, end in zip(totals, [0, *ends], ends, strict=False):
                is_bound = end == ends[-1] or text.endswith("certificate")
                shown_total = written(total, 4, up=is_bound)
                steps.append({"text": text, "total": shown_total, "start": start, "end": end})
            yield {"title": f"{label}: {title}" if label else title, "steps": steps}


def study_section(
    folder: Path,
    tables: Tables,
    figures: Sequence[Figure],
    captions: Mapping[str, str],
    config: Mapping[str, Any],
    summary: Summary,
) -> Section:
    """Build a study's section. Pass only the ``figures`` that are worth showing."""

    def embedded(figure: Figure) -> dict[str, Any]:
        image = (folder / "figures" / f"{figure.name}.png").read_bytes()
        return vars(figure) | {"caption": captions[figure.name], "image": b64encode(image).decode()}

    # One figure of bounds is enough, even if there are several margin rules.
    of_each_kind = {figure.name.split("_")[0]: figure for figure in figures[::-1] if figure.main}
    main = [figure for figure in figures if figure in of_each_kind.values()][:2] or figures[:1]
    return {
        "name": folder.name,
        "description": config["description"],
        "summary": summary,
        "findings": findings(tables),
        "verdicts": dict(entry for table in tables.declared for entry in table.summary(tables)),
        "variants": len(tables.variants),
        "main_figures": list(map(embedded, main)),
        "figures": [embedded(figure) for figure in figures if figure not in main],
        "breakdowns": list(_breakdowns(tables)),
        "terms": [term for table in tables.declared for term in table.terms(tables)],
        "tables": [
            _table(table.name, tables[table.name])
            | {"brief": brief_of(table, tables) if table.latex else None}
            for table in tables.declared
        ],
        "config": yaml.safe_dump(
            config, sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
    }


def render_page(
    template: str, sections: Sequence[Section], others: Sequence[str] = (), up: str = ""
) -> str:
    """Fill in the template. ``up`` is the relative path from the page to the results folder."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(template).render(studies=sections, others=others, up=up)
