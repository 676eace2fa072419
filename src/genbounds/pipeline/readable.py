"""The settings of the jobs that write tables, figures and pages."""

from dataclasses import dataclass, field
from typing import Any

from genbounds.report.declarations import Route, StudyFacts


@dataclass(frozen=True)
class TablesSettings:
    tables: list[str]
    sweep: list[str]
    listed: list[str]
    """Those of the swept columns that come from a manifest."""
    runs: list[dict[str, Any]]
    """The job's input number i belongs to the run whose leading columns are ``runs[i]``."""
    facts: StudyFacts
    routes: dict[str, Route] = field(default_factory=dict)
    """By the input's number."""


@dataclass(frozen=True)
class FiguresSettings:
    figures: list[str]
    tables: list[str]
    sweep: list[str]
    listed: list[str]
    runs: list[dict[str, Any]]
    """As for the tables."""
    style: str | None
    """The name of one that Matplotlib has. A file is among the job's files."""


@dataclass(frozen=True)
class StudyPage:
    name: str
    config: dict[str, Any]
    tables: list[str]
    sweep: list[str]
    listed: list[str]
    captions: dict[str, str]
    """For each figure, in the page's order."""
    cached: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class ReportSettings:
    """The template and the captions are settings, so that an edit to them remakes the page."""

    studies: list[StudyPage]
    template: str
