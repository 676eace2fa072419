"""Declare the settings of the jobs that write tables, figures and pages."""

from dataclasses import dataclass, field
from typing import Any

from genbounds.report.declarations import Route, StudyFacts


@dataclass(frozen=True)
class TablesSettings:
    tables: list[str]
    sweep: list[str]
    listed: list[str]
    """These swept columns come from a manifest."""
    runs: list[dict[str, Any]]
    """The job's input number i belongs to the run whose leading columns are ``runs[i]``."""
    facts: StudyFacts
    routes: dict[str, Route] = field(default_factory=dict)
    """The keys are the inputs' numbers."""


@dataclass(frozen=True)
class FiguresSettings:
    figures: list[str]
    tables: list[str]
    sweep: list[str]
    listed: list[str]
    runs: list[dict[str, Any]]
    """The job's input number i belongs to the run whose leading columns are ``runs[i]``."""
    style: str | None
    """This names a style that Matplotlib has, or else a file among those of the job."""


@dataclass(frozen=True)
class StudyPage:
    name: str
    config: dict[str, Any]
    tables: list[str]
    sweep: list[str]
    listed: list[str]
    captions: dict[str, str]
    """Each figure has a caption, in the page's order."""
    cached: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class ReportSettings:
    """The template and the captions are settings, so that an edit to them remakes the page."""

    studies: list[StudyPage]
    template: str
