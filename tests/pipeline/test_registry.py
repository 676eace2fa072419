"""What analyses declare by name, and only a run that shows it would look up."""

import inspect
from pkgutil import resolve_name

import pytest

from genbounds.pipeline.analyses.registry import FIGURES, TABLES, by_name
from genbounds.pipeline.build import caption_file
from genbounds.report.declarations import Table


@pytest.mark.parametrize("figure", FIGURES.values(), ids=FIGURES)
def test_a_figure_has_its_drawing_its_caption_and_its_table(figure):
    assert len(inspect.signature(resolve_name(figure.drawing)).parameters) == 1
    assert caption_file(figure).read_text(encoding="utf-8").strip()
    assert figure.table in TABLES


def test_two_declarations_cannot_share_a_name():
    with pytest.raises(ValueError, match="Two declarations are called runs"):
        by_name([TABLES["runs"], Table("runs", (), position=1)])
