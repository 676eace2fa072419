"""Show the progress of ``genbounds run``, and then its findings or why a job failed."""

import json
import logging
import textwrap
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import msgspec
from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text
from snakemake_interface_logger_plugins.common import LogEvent

from genbounds.pipeline.jobs import Job, Plan
from genbounds.report.declarations import Brief
from genbounds.report.summary import Summary
from genbounds.store.layout import SUMMARY

SILENT_END = "It ended without a message, as when memory runs out. Use fewer cores, or run again."
MAX_RUNNING, MAX_FAILURES, MAX_ROWS, MAX_WIDTH = 6, 3, 12, 100
START_SECONDS = 2  # A job takes this long beside its work.
LINE_SECONDS = 30  # Without a terminal, the first line comes after this. Later waits grow.

console = Console(stderr=True, highlight=False, markup=False, emoji=False)
_displays: list["Display"] = []


def say(text: str, style: str | None = None) -> None:
    console.print(text, style=style, soft_wrap=True)


def receive(record: logging.LogRecord) -> None:
    """Take a record of Snakemake's log. Outside a run, print only the few that matter."""
    if _displays:
        _displays[-1].receive(record)
    elif record.levelno >= logging.ERROR or "Report created" in record.getMessage():
        say(record.getMessage())


def duration(seconds: float) -> str:
    """
    >>> duration(42), duration(200), duration(9000)
    ('42 s', '3 min', '2.5 h')
    """
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


class Display:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._started = plan, time.time()
        self._pending = {str(plan.resolve(job.path)): job for job in plan.pending()}
        self._running: dict[int, Job] = {}
        self._done: list[Job] = []
        self.errors: list[str] = []
        self._warned: set[str] = set()
        self._wait, self._last_line = float(LINE_SECONDS), self._started

    def receive(self, record: logging.LogRecord) -> None:
        event, fields = getattr(record, "event", None), vars(record)
        if event == LogEvent.JOB_INFO:
            for output in self._pending.keys() & fields["output"]:
                self._running[fields["jobid"]] = self._pending[output]
        elif event == LogEvent.JOB_FINISHED and (job := self._running.pop(fields["job_id"], None)):
            self._done.append(job)
            self._line_if_due()
        elif event == LogEvent.JOB_ERROR:
            self._running.pop(fields["jobid"], None)
        elif record.levelno == logging.WARNING and self._plan.options.on_cluster:
            if (text := record.getMessage()) not in self._warned:  # It comes from the executor.
                self._warned.add(text)
                say(text, "yellow")
        elif record.levelno >= logging.ERROR:
            self.errors.append(record.getMessage())

    def opening(self) -> str:
        counts = Counter(job.stage for job in self._pending.values())
        cached = sum(
            not job.outputs and self._plan.finished(job) for job in self._plan.jobs.values()
        )
        if not self._pending:
            return f"Nothing to be done: all {cached:,} results are cached."
        networks = f"{counts['train']:,} of them train a network"
        return f"{len(self._pending):,} jobs to run, {networks}; {cached:,} results are cached."

    def _share(self) -> float:
        """Give the share of the work that is done, by the planner's estimates."""
        parts = (self._done, self._pending.values())
        done, total = (sum(job.cost.seconds + START_SECONDS for job in jobs) for jobs in parts)
        return done / (total or 1)

    def _status(self) -> str:
        share, spent = self._share(), time.time() - self._started
        left = f", about {duration(spent * (1 - share) / share)} left" if 0.03 < share < 1 else ""
        return f"{len(self._done):,} of {len(self._pending):,} jobs after {duration(spent)}{left}"

    def _line_if_due(self) -> None:
        if not console.is_terminal and time.time() - self._last_line >= self._wait:
            self._last_line, self._wait = time.time(), 1.5 * self._wait
            say(f"{self._status()}; the last: {self._done[-1].stage}, {self._done[-1].label}")

    def _state(self, job: Job) -> str:
        """Give the last line of the job's log if it reports progress, such as an epoch."""
        with suppress(OSError), self._plan.log(job).open("rb") as file:
            file.seek(max(0, self._plan.log(job).stat().st_size - 500))
            last = file.read().decode(errors="replace").rstrip().rpartition("\n")[2]
            is_progress = last.startswith(job.label) or job.stage == "fetch"
            return last.rpartition(": ")[2] if is_progress and last != f"fetch: {job.label}" else ""
        return ""

    def __rich__(self) -> RenderableType:
        top = Table.grid(padding=(0, 1))
        top.add_row(ProgressBar(1, self._share(), width=20), self._status())
        jobs = list(self._running.values())
        lines = [f"  {job.stage}: {job.label} {self._state(job)}" for job in jobs[:MAX_RUNNING]]
        if len(jobs) > MAX_RUNNING:
            lines.append(f"  and {len(jobs) - MAX_RUNNING} more")
        return Group(top, *(Text(line, "dim", no_wrap=True, overflow="ellipsis") for line in lines))

    @contextmanager
    def showing(self) -> Iterator[None]:
        _displays.append(self)
        say(self.opening())
        if not console.is_terminal:
            yield
            return
        with Live(self, console=console, refresh_per_second=4, transient=True):
            yield

    def explain(self, failed: Sequence[Job], by_slurm: bool = False) -> None:
        """End the run with each failure's cause and log, or else with Snakemake's own errors."""
        if len(failed) > 1:
            say(f"{len(failed)} jobs failed. What finished is kept.", "red")
        elif not failed:
            say("\n".join(self.errors[-3:]), "red")
        causes = {_cause(self._plan, job, by_slurm): job for job in failed}
        for cause, job in list(causes.items())[-MAX_FAILURES:]:
            say(f"Failed: {job.stage}, {job.label}\n  {cause}\n  Log: {self._plan.log(job)}", "red")


def _cause(plan: Plan, job: Job, by_slurm: bool) -> str:
    file = plan.cause_of_failure(job)
    if by_slurm and not (file.exists() and plan.was_started(job)):
        return "It left no message. Slurm's reason follows."
    if not plan.was_started(job):
        return "It did not start. Run again with --verbose to see why."
    return " ".join(json.loads(file.read_bytes()).split()) if file.exists() else SILENT_END


def _table(brief: Brief) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    labelled = any(brief.groups)
    if labelled:
        table.add_column("", overflow="fold")
    for number, head in enumerate(brief.heads):
        table.add_column(
            Text(head), justify="left" if number < brief.left else "right", overflow="fold"
        )
    rows = [
        ["" if number else label, *row] if labelled else list(row)
        for label, group in brief.groups.items()
        for number, row in enumerate(group)
    ]
    for row in rows[:MAX_ROWS]:
        table.add_row(*map(Text, row))
    if len(rows) > MAX_ROWS:
        table.caption = f"The page has {len(rows) - MAX_ROWS} more rows."
        table.caption_justify = "left"
    return table


def _paragraph(text: str, style: str | None = None) -> None:
    say(textwrap.fill(text, console.width, initial_indent="  ", subsequent_indent="  "), style)


def show_answers(plan: Plan) -> None:
    """Print each study's findings and headline numbers."""
    console.width = min(console.width, MAX_WIDTH) if console.is_terminal else MAX_WIDTH
    for name in plan.studies:
        summary = msgspec.json.decode(plan.resolve(f"{name}/{SUMMARY}").read_bytes(), type=Summary)
        say(f"\n{name}", "bold")
        for label, text in summary.answers.items():
            _paragraph(f"{label}: {text}" if label else text)
        for text in summary.warnings:
            if text not in plan.notices.get(name, {}):  # Those came before the run.
                _paragraph(f"Warning: {text}", "yellow")
        if summary.headline.groups:
            console.print(Padding.indent(_table(summary.headline), 2))
    say(f"\nResults: {plan.page()}")
