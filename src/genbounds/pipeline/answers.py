"""Each study's findings and headline numbers, on the terminal."""

import textwrap

import msgspec
from rich import box
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from genbounds.pipeline.jobs import Plan
from genbounds.pipeline.terminal import console, say
from genbounds.report.declarations import Brief
from genbounds.report.summary import Summary
from genbounds.store.layout import SUMMARY

MAX_ROWS, MAX_WIDTH = 12, 100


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
        table.caption, table.caption_justify = (
            f"The page has {len(rows) - MAX_ROWS} more rows.",
            "left",
        )
    return table


def _paragraph(text: str, style: str | None = None) -> None:
    say(textwrap.fill(text, console.width, initial_indent="  ", subsequent_indent="  "), style)


def show_answers(plan: Plan) -> None:
    width = min(console.width, MAX_WIDTH) if console.is_terminal else MAX_WIDTH
    console.width = width
    for name in plan.studies:
        summary = msgspec.json.decode(plan.resolve(f"{name}/{SUMMARY}").read_bytes(), type=Summary)
        say(f"\n{name}", "bold")
        for label, text in summary.answers.items():
            _paragraph(f"{label}: {text}" if label else text)
        for text in summary.warnings:
            if text not in plan.notices.get(name, {}):  # those came before the run
                _paragraph(f"Warning: {text}", "yellow")
        if summary.headline.groups:
            console.print(Padding.indent(_table(summary.headline), 2))
    say(f"\nResults: {plan.page()}")
