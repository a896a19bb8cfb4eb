"""Annotations and a step summary, when the kit runs in GitHub Actions."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._base.files import write_atomically
from .._base.text import one_line
from .._base.vocabulary import Status
from ..model.verdicts import Report
from .failures import describe_group, grouped
from .scorecard import COLUMNS, label, scorecards, tally
from .summary import answers, warnings

#: GitHub drops a summary of more than 1 MiB.
_FAILURES_SHOWN = 100


def _is_active() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


@contextmanager
def commands_off() -> Iterator[None]:
    """While a harness's words are printed, none of them may act as a workflow command."""
    if not _is_active():
        yield
        return
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"::{token}::", flush=True)


def publish(report: Report, config: Path | None) -> None:
    for group in grouped(report.results):
        title, _, body = describe_group(group).partition("\n")
        annotation(
            "warning" if all(each.status is Status.WARN for each in group) else "error", title, body, config
        )
    append_summary(summary(report))


def annotation(level: str, title: str, body: str, file: Path | None, line: int | None = None) -> None:
    if not _is_active():
        return
    checkout = Path(os.environ.get("GITHUB_WORKSPACE", ".")).absolute()
    place = {"file": str(file.relative_to(checkout))} if file and file.is_relative_to(checkout) else {}
    place |= {"line": str(line)} if place and line else {}
    fields = ",".join(f"{key}={_escaped(value, ':,')}" for key, value in (place | {"title": title}).items())
    print(f"::{level} {fields}::{_escaped(body)}")


def append_summary(text: str) -> None:
    if _is_active() and (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        write_atomically(Path(path), text, append=True)


def _escaped(text: str, more: str = "") -> str:
    return re.sub(f"[%\r\n{more}]", lambda found: f"%{ord(found[0]):02X}", text)


def summary(report: Report) -> str:
    lines = [f"## agentconformance: {tally(report.results)}"]
    lines += [line for warning in warnings(report) for line in ("", fenced(warning))]
    for card in scorecards(report):
        lines += ["", f"### `{card.harness}` ({card.setting})", "", f"`{card.policy}`", ""]
        told = [line for headline, more in answers(card) for line in (headline, *(f"  {it}" for it in more))]
        lines += [fenced("\n".join([*told, *(f"note {one_line(note)}" for note in card.notes)])), ""]
        lines += [f"| Family | {' | '.join(map(label, COLUMNS))} |", "|---" + "|--:" * len(COLUMNS) + "|"]
        for family, counts in card.families.items():
            lines.append(f"| {family} | {' | '.join(str(counts[status] or '') for status in COLUMNS)} |")
        for reason, rules in card.reasons(Status.NOT_EXERCISED).items():
            lines += ["", fenced(f"not exercised {', '.join(rules)}: {one_line(reason)}")]
    for group in grouped(report.results)[:_FAILURES_SHOWN]:
        lines += ["", fenced(describe_group(group))]
    return "\n".join(lines) + "\n\n"


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
