"""The HTML page. Images are embedded, and every text is escaped."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml

from genbounds.core.rounding import shown
from genbounds.report.declarations import Figure
from genbounds.report.tables import Tables, VariantTables

MAX_ROWS = 200
MAX_VARIANTS = 16
MAX_UNFOLDED = 5  # the findings of more variants would bury the figures

Section = dict[str, Any]
"""What the template shows of a study."""


def findings(tables: Tables) -> dict[str, list[str]]:
    """For each of the first variants, by its label."""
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


def study_section(
    folder: Path,
    tables: Tables,
    figures: Sequence[Figure],
    captions: Mapping[str, str],
    config: Mapping[str, Any],
    warnings: Sequence[str] = (),
) -> Section:
    def embedded(figure: Figure) -> dict[str, Any]:
        image = (folder / "figures" / f"{figure.name}.png").read_bytes()
        return {
            "name": figure.name,
            "title": figure.title,
            "caption": captions[figure.name],
            "image": base64.b64encode(image).decode(),
            "table": _table(figure.table, tables[figure.table]),
        }

    beside_figures = {figure.table for figure in figures}
    others = [table.name for table in tables.declared if table.name not in beside_figures]
    return {
        "name": folder.name,
        "description": config["description"],
        "runs": len(tables["runs"]),
        "warnings": [*warnings, *(text for k in tables.declared for text in k.warnings(tables))],
        "findings": findings(tables),
        "verdicts": dict(entry for table in tables.declared for entry in table.summary(tables)),
        "folded": len(tables.variants) > MAX_UNFOLDED,
        "variants": len(tables.variants),
        "figures": list(map(embedded, figures)),
        "tables": [_table(name, tables[name]) for name in others],
        "config": yaml.safe_dump(
            config, sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
    }


def render_page(
    template: str, sections: Sequence[Section], others: Sequence[str] = (), up: str = ""
) -> str:
    """``up`` leads from the page to the results folder."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(template).render(studies=sections, others=others, up=up)
