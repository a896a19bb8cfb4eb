"""Progress, failures and the scorecard in a terminal or a CI log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from textwrap import shorten

from rich.console import Console
from rich.table import Table
from rich.text import Text

from .._base.text import counted, one_line
from .._base.vocabulary import Kind, Status
from ..model.verdicts import BREACHES, Report, Verdict
from .failures import PROBLEMS, describe_group, grouped
from .scorecard import COLUMNS, Scorecard, label, scorecards, tally
from .summary import answers, warnings

STYLES = {
    Status.PASS: "green",
    Status.FAIL: "bold red",
    Status.ERROR: "bold magenta",
    Status.WARN: "yellow",
    Status.KNOWN: "cyan",
    Status.NOT_EXERCISED: "yellow",
    Status.NOT_APPLICABLE: "dim",
}
_LOG_EVERY_S = 10
_FOUND_WIDTH = 200


def console() -> Console:
    """It takes nothing for markup, and breaks no line: a command must survive being copied."""
    made = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
    return (
        Console(markup=False, emoji=False, highlight=False, soft_wrap=True, force_terminal=False)
        if made.no_color
        else made
    )


@contextmanager
def progress(out: Console, total: int) -> Iterator[Callable[[Verdict], None]]:
    """A live line on a terminal; in a log, a plain line now and then. A long run names its defects early."""
    seen: list[Verdict] = []
    untold: list[Verdict] = []
    started_at = logged_at = time.monotonic()
    live = out.status(Text("running an ordinary turn")) if out.is_interactive else None

    def show(verdict: Verdict) -> None:
        nonlocal logged_at
        seen.append(verdict)
        if verdict.status in BREACHES and verdict.kind is Kind.DEFECT:
            untold.append(verdict)
        now, state = time.monotonic(), f"{len(seen)}/{total} rules: {tally(seen)}"
        while untold and now - started_at >= _LOG_EVERY_S:
            found = untold.pop(0)
            said = f"Found a defect in {found.harness}, {found.rule}: {one_line(found.message)}"
            out.print(shorten(said, _FOUND_WIDTH, placeholder="…"))
        if live:
            live.update(Text(f"{state}  {verdict.rule}"))
        elif now - logged_at >= _LOG_EVERY_S:
            logged_at = now
            out.print(state)

    with live or nullcontext():
        yield show


def print_report(out: Console, report: Report, *, verbose: bool = False) -> None:
    for group in grouped(report.results):
        out.print()
        for line in describe_group(group).split("\n"):
            status = next((each for each in PROBLEMS if line.startswith(f"{each.upper()} ")), None)
            out.print(line, style=status and STYLES[status])
    cards = [card for card in scorecards(report) if not card.is_all_errors]
    for card in cards:
        print_scorecard(out, card, verbose=verbose)
    for card in cards:
        out.print(
            Text.assemble("\n", (card.harness, "bold"), f"   ({card.setting})") if len(cards) > 1 else ""
        )
        for headline, lines in answers(card):
            out.print(Text.assemble((headline, "bold"), *(f"\n  {line}" for line in lines)))
    for warning in warnings(report):
        out.print(f"\n{warning}", style="bold red")
    out.print(f"\n{tally(report.results)}", style="bold red" if report.exit_code else "bold green")


def print_scorecard(out: Console, card: Scorecard, *, verbose: bool = False) -> None:
    out.print(Text.assemble("\n", (card.harness, "bold"), f"   ({card.setting})   {card.policy}"))
    table = Table("", box=None, header_style="", pad_edge=False)
    for status in COLUMNS:
        table.add_column(label(status), justify="right")
    for family, counts in card.families.items():
        table.add_row(
            f"  {family}", *(Text(str(counts[s]), STYLES[s]) if counts[s] else "." for s in COLUMNS)
        )
    out.print(table)
    for status in (Status.KNOWN, Status.NOT_EXERCISED, *([Status.NOT_APPLICABLE] if verbose else [])):
        for reason, rules in card.reasons(status).items():
            which = ", ".join(rules) if verbose or len(rules) <= 4 else counted(len(rules), "rule")
            out.print(Text.assemble((f"  {label(status)}", STYLES[status]), f" {which}: {one_line(reason)}"))
    for note in card.notes:
        out.print(Text.assemble(("  note", "yellow"), f" {one_line(note)}"))
    if not verbose and card.reasons(Status.NOT_APPLICABLE):
        out.print("  --verbose says what would make each other rule apply", style="dim")
