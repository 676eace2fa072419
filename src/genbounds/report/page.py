"""The HTML page. Images are embedded, and every text is escaped."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml

from genbounds.arrays import Spec
from genbounds.report.catalogue import FIGURES
from genbounds.report.findings import findings, warnings
from genbounds.report.numbers import shown
from genbounds.report.tables import Tables
from genbounds.report.verdicts import verdicts

MOST_ROWS = 200
MOST_UNFOLDED = 5  # the findings of more variants would bury the figures


def _table(name: str, frame: pd.DataFrame) -> dict[str, Any]:
    columns = [column for column in frame if column != "variant"]
    rows = frame.head(MOST_ROWS).to_dict("records")
    cells = [[shown(column, row[column]) for column in columns] for row in rows]
    return {"name": name, "columns": columns, "rows": cells, "total": len(frame)}


def study_section(folder: Path, study: Spec) -> dict[str, Any]:
    config = study["config"]
    tables = Tables(folder / "tables", study["tables"], study["sweep"])
    figures = [
        {
            "name": name,
            "title": FIGURES[name].title,
            "caption": caption,
            "image": base64.b64encode((folder / "figures" / f"{name}.png").read_bytes()).decode(),
            "table": _table(FIGURES[name].table, tables[FIGURES[name].table]),
        }
        for name, caption in study["captions"].items()
    ]
    beside_figures = {FIGURES[name].table for name in study["captions"]}
    return {
        "name": folder.name,
        "description": config["description"],
        "runs": len(tables["runs"]),
        "warnings": warnings(tables),
        "findings": findings(tables),
        "verdicts": verdicts(tables),
        "folded": len(tables.variants) > MOST_UNFOLDED,
        "variants": len(tables.variants),
        "figures": figures,
        "tables": [_table(n, tables[n]) for n in study["tables"] if n not in beside_figures],
        "config": yaml.safe_dump(
            config, sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
    }


def render_page(
    template: str, sections: Sequence[Spec], others: Sequence[str] = (), up: str = ""
) -> str:
    """``up`` leads from the page to the results folder."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(template).render(studies=sections, others=others, up=up)
