"""An upgrade in words, for a terminal and for a pull request."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Console
from rich.text import Text

from .._base.files import shown
from .._base.text import counted, one_line
from ..reports.failures import body
from ..reports.github import fenced
from .findings import Change, Comparison, Effect, Finding, Hit, Upgrade

#: These are told in full. The rest are not the upgrade's doing, and get a line.
GRAVE = {Effect.BREAKS: "bold red", Effect.UNKNOWN: "bold magenta", Effect.WEAKENS: "yellow"}
_MILD = {
    Effect.UNCOMPARED: "Could not be compared",
    Effect.SHARED: "Fails on both releases",
    Effect.FIXES: "Fixed by the upgrade",
}
_TOPICS = {
    "behaviour": "Behaviour",
    "tools": "Tools offered to the model",
    "features": "Features",
    "command line": "Command line",
    "protocol": "App-server methods",
}
SEEN = "What the gate saw, and what it did not"
_DIFFERENCES = "Differs, with no work or protection lost"
_HITS_SHOWN = 20
_USED = "Changes to what it uses"
#: A comment on a pull request holds 65,536 characters.
_MARKDOWN_LIMIT = 60_000


def conclusion(upgrade: Upgrade) -> str:
    step = f"codex {upgrade.before} → {upgrade.after}"
    has_source = any(each.source == "source" and each.used for each in upgrade.seen)
    if not upgrade.harnesses and not has_source:
        return f"{step}: {counted(len(upgrade.changelog), 'change')}, and no harness to check"
    for effect, words in ((Effect.BREAKS, "breaks"), (Effect.UNKNOWN, "could not be judged for")):
        names = [each.harness for each in upgrade.harnesses if each.having(effect)]
        if upgrade.hits and effect is Effect.BREAKS:
            names.append(
                f"{counted(len({(hit.file, hit.line) for hit in upgrade.hits}), 'line')} of the source"
            )
        if names:
            return f"{step} {words} {', '.join(names)}"
    checked = [*(each.harness for each in upgrade.harnesses), *["the source"] * has_source]
    return f"{step} breaks nothing that was checked in {', '.join(checked)}"


def heading(harness: str, finding: Finding) -> str:
    statuses = f"   ({finding.before} → {finding.after})" if finding.rule else ""
    statuses += f"   ({finding.lost} is lost)" if finding.lost else ""
    return f"{finding.effect.upper()} {harness}::{finding.subject}{statuses}"


def details(finding: Finding) -> str:
    verdict = finding.verdict
    lines = (
        [*body(verdict.model_copy(update={"fix": "", "again": ""}))]
        if verdict
        else [f"  {one_line(finding.message)}"]
    )
    notes = [("Evidence", " and ".join(map(shown, finding.evidence)))]
    notes += [("Cause", cause) for cause in finding.causes]
    notes += [("Fix", finding.fix), ("Again", verdict.again if verdict else "")]
    return "\n".join(lines + [f"  {label}: {one_line(text)}" for label, text in notes if text])


def by_name(hits: Sequence[Hit]) -> list[list[Hit]]:
    return [list(own) for _, own in groupby(hits, lambda hit: hit.name)]


def fix_of(hit: Hit) -> str:
    return f'{hit.fix or "stop using it."} If no such line can run, dismiss it with unused = ["{hit.name}"].'


def _told(hits: Sequence[Hit]) -> Iterator[tuple[str, str]]:
    """A heading and details for each lost name."""
    for own in by_name(hits):
        lines = [f"  {one_line(hit.file)}:{hit.line}: {one_line(hit.quote)}" for hit in own[:_HITS_SHOWN]]
        lines += [f"  and {len(own) - _HITS_SHOWN} more; `--json` has them all"] * (len(own) > _HITS_SHOWN)
        yield (
            f"BREAKS the source: {own[0].name} {own[0].text}",
            "\n".join([*lines, f"  Fix: {fix_of(own[0])}"]),
        )


def seen(upgrade: Upgrade) -> Iterator[tuple[str, str]]:
    for each in upgrade.seen:
        label = f"{each.harness}, {each.source}" if each.harness else each.source
        yield label, one_line(each.text if each.used else f"not used: {each.text}")


def grave(comparison: Comparison) -> list[Finding]:
    return [finding for finding in comparison.findings if finding.effect in GRAVE]


def _summary(upgrade: Upgrade, comparison: Comparison) -> str:
    where = "real codex" if upgrade.stand_in == "real" else "the fake"
    return f"{counted(comparison.compared, 'rule')} compared on {where}"


def _mild(comparison: Comparison) -> Iterator[tuple[str, list[str]]]:
    for effect, title in _MILD.items():
        lines = {f"{it.subject}: {one_line(it.message)[:160]}": None for it in comparison.having(effect)}
        if lines:
            yield title, list(lines)
    yield from differences(comparison)


def differences(comparison: Comparison) -> Iterator[tuple[str, list[str]]]:
    """What is listed and decides nothing, under its titles."""
    if comparison.differences:
        yield _DIFFERENCES, [one_line(text) for text in comparison.differences]
    if comparison.changes:
        yield _USED, [one_line(f"{change.subject} {change.text}") for change in comparison.changes]


def by_topic(changelog: Sequence[Change]) -> Iterator[tuple[str, list[Change]]]:
    for topic, changes in groupby(changelog, lambda change: change.topic):
        yield _TOPICS[topic], list(changes)


def print_upgrade(out: Console, upgrade: Upgrade, *, verbose: bool = False) -> None:
    """The gravest comes last, where a log is read. Beside a harness the changelog is brief by default."""
    brief = any(each.used for each in upgrade.seen) and not verbose
    for title, changes in by_topic(upgrade.changelog):
        out.print(f"\n{title}", style="bold")
        for change in changes:
            out.print(Text.assemble((f"  {one_line(change.subject)}", "cyan"), f": {one_line(change.text)}"))
            for note in filter(None, () if brief else (change.about, change.fix and f"Fix: {change.fix}")):
                out.print(f"    {note}", style="dim")
    for comparison in upgrade.harnesses:
        out.print(Text.assemble("\n", (comparison.harness, "bold"), f"   ({_summary(upgrade, comparison)})"))
        for title, lines in _mild(comparison):
            out.print("\n    ".join([f"  {title}", *lines]))
        for finding in grave(comparison):
            title = heading(comparison.harness, finding)
            out.print(Text.assemble("\n", (title, GRAVE[finding.effect]), "\n", details(finding)))
    for title, text in _told(upgrade.hits):
        out.print(Text.assemble("\n", (title, GRAVE[Effect.BREAKS]), "\n", text))
    if upgrade.seen:
        out.print(f"\n{SEEN}", style="bold")
    for label, text in seen(upgrade):
        out.print(Text.assemble((f"  {label}", "cyan"), f": {text}"))
    out.print(f"\n{conclusion(upgrade)}", style="bold red" if upgrade.exit_code else "bold green")


def markdown(upgrade: Upgrade) -> str:
    """What a harness or a binary said stays text: it is fenced or escaped."""
    blocks = [f"## {_escaped(conclusion(upgrade))}"]
    if bullets := [f"- **{_escaped(label)}**: {_escaped(text)}" for label, text in seen(upgrade)]:
        blocks += [f"{SEEN}:", "\n".join(bullets)]
    blocks += [fenced(f"{title}\n{text}") for title, text in _told(upgrade.hits)]
    is_changelog = not any(each.used for each in upgrade.seen) and not upgrade.harnesses
    for comparison in upgrade.harnesses:
        blocks.append(f"### {_escaped(comparison.harness)}: {_summary(upgrade, comparison)}")
        blocks += [fenced(f"{heading(comparison.harness, it)}\n{details(it)}") for it in grave(comparison)]
        blocks += [
            _folded(f"{title} ({len(lines)})", fenced("\n".join(lines))) for title, lines in _mild(comparison)
        ]
    for title, changes in by_topic(upgrade.changelog):
        listed = "\n".join(map(_bullet, changes))
        blocks.append(f"### {title}\n\n{listed}" if is_changelog else _folded(title, listed))
    text = ""
    for block in blocks:
        if len(text) + len(block) > _MARKDOWN_LIMIT:
            return text + "The rest is too long for a comment; `--json` has it all.\n"
        text += f"{block}\n\n"
    return text


def _bullet(change: Change) -> str:
    notes = filter(None, (change.about, change.fix and f"Fix: {change.fix}"))
    return "<br>".join([f"- **{_escaped(change.subject)}**: {_escaped(change.text)}", *notes])


def _folded(title: str, content: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{content}\n\n</details>"


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>&|~$@#!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
