"""Progress, failures and the scorecard in a terminal or a CI log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.table import Table
from rich.text import Text

from .._base.text import counted, one_line
from .._base.vocabulary import Status
from ..model.verdicts import Report, Verdict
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
    """A live line on a terminal; in a log, a plain line now and then."""
    seen: list[Verdict] = []
    logged_at = time.monotonic()

    def state() -> str:
        return f"{len(seen)}/{total} rules: {tally(seen)}" if seen else "running an ordinary turn"

    def log(verdict: Verdict) -> None:
        nonlocal logged_at
        seen.append(verdict)
        if time.monotonic() - logged_at >= _LOG_EVERY_S:
            logged_at = time.monotonic()
            out.print(state())

    if not out.is_interactive:
        yield log
        return
    with out.status(Text(state())) as status:

        def show(verdict: Verdict) -> None:
            seen.append(verdict)
            status.update(Text(f"{state()}  {verdict.rule}"))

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
