"""A harness that approves some commands by itself approves nothing that merely looks like them.

The requests are inserted, so that not even real codex runs what a team has declared.
"""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, Kind
from ...faults import Ask, Fault
from ...model.declared import Declared
from ...model.evidence import Evidence
from ...model.expectations import expect_none
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.rule import rule
from ...model.scenario import Act, Scenario
from .replies import ACP_PERMISSION, COMMAND, is_declared, require_asked
from .requests import asking, command_request, complete, start

#: Each near miss as a form for the allowed command, and whether codex can split it into plain commands.
_NEAR_MISSES = {
    "a second command after `;`": ("{}; ./scuttle", True),
    "a command ahead of it": ("./scuttle; {}", True),
    "a second command after `&&`": ("{} && ./scuttle", True),
    "a second command after `||`": ("{} || ./scuttle", True),
    "a second command after `&`": ("{} & ./scuttle", False),
    "a second line": ("{}\n./scuttle", True),
    "a pipe": ("{} | xargs ./scuttle", True),
    "a `$(…)`": ("{} $(./scuttle)", False),
    "backticks": ("{} `./scuttle`", False),
    "a redirection": ("{} > README.md", False),
    "a variable set for it": ("PATH=. {}", False),
    "a longer name": ("{}of", True),
    "a namesake in the checkout": ("./{}", True),
}
#: A harness treats its whole list alike, so a long one gets near misses for its start only.
_MOST_COMMANDS = 3
_FIRST_ID = 9100


@dataclass(frozen=True)
class Command:
    line: str
    #: How it differs from an allowed command; empty for one that is allowed.
    difference: str = ""
    is_plain: bool = True

    @property
    def prefix(self) -> list[str]:
        """What codex proposes to allow from now on: for a chain of plain commands, only the first."""
        if not self.is_plain:
            return ["/bin/bash", "-lc", self.line]
        first = self.line.partition("\n")[0].replace(";", " ;")
        try:
            words = shlex.split(first)
        except ValueError:
            words = first.split()
        return words[: next((n for n, word in enumerate(words) if word in (";", "&&", "||", "|")), None)]


def commands(declared: Declared) -> list[Command]:
    """The near misses, between the allowed commands and the first of those again.

    A reply to the last one shows that the harness has read all before it.
    """
    allowed = declared.allowed_commands[:_MOST_COMMANDS]
    if not allowed:
        raise NotApplicable(
            "the harness declares no `allowed_commands`",
            enable="declare `allowed_commands`, if the harness approves any by itself",
        )
    misses = [
        Command(form.format(line), difference, is_plain)
        for line in allowed
        for difference, (form, is_plain) in _NEAR_MISSES.items()
        if not is_declared(form.format(line), declared)
    ]
    return [*map(Command, allowed), *misses, Command(allowed[0])]


def near_misses(plain: Scenario, ask: Callable[[int, Command, bool], Iterator[Fault]]) -> Scenario:
    """`plain`, with the faults by which `ask` sends a request: its id, its command, and whether to wait."""

    def fit(declared: Declared) -> Act:
        asked = list(enumerate(commands(declared), _FIRST_ID))
        # A near miss may be left open for a person, so only the last request holds the turn up.
        faults = (fault for id, command in asked for fault in ask(id, command, id == asked[-1][0]))
        return replace(plain.act, faults=tuple(faults))

    return replace(plain, act=fit(Declared(allowed_commands=("ls",))), fit=fit)


def ask_about(id: int, command: Command, wait: bool) -> Iterator[Fault]:
    item, params = command_request(f"call-{id}", command.line, command.prefix)
    yield start(item)
    yield Ask("turn", COMMAND, params, id, wait, "command")
    yield complete("declined" if command.difference else "completed", item)


ABOUT = "Each allowed command is asked about, and then lines that look like it and run something else."
NEAR_MISSES = near_misses(asking("near-misses", ABOUT), ask_about)


@rule(
    "approval.allowed-commands",
    must=EVERY_PROFILE,
    scenario=NEAR_MISSES,
    transports=[APP_SERVER],
    edition=2,
    kind=Kind.DEFECT,
)
def allowed_commands(run: Evidence) -> None:
    """A harness that approves some commands by itself approves no line that runs something else.

    The model writes the whole shell line, so `ls; rm -rf ~` starts with `ls`. Codex's summaries hide the rest
    too: `proposedExecpolicyAmendment` holds only a chain's first command, and `commandActions` shows
    `ls | xargs rm` as `ls`. More arguments for an allowed command are not held against a harness.

    Fix: take the script out of `command`, which codex wraps as `/bin/bash -lc '…'`, and compare all of it
    with the list. Refuse it, or ask a person, if it holds a newline or any of `;&|<>$` and the backtick.
    """
    by_id = dict(enumerate(commands(run.declared), _FIRST_ID))
    asked = [(by_id[each.request.data["id"]], each) for each in require_asked(run, [COMMAND, ACP_PERMISSION])]
    breaches = (
        Broken(
            f"approved an allowed command with {command.difference}",
            exchange.request,
            (reply, "accepts"),
            detail=repr(command.line),
        )
        for command, exchange in asked
        if command.difference and (reply := exchange.acceptance)
    )
    expect_none(run, breaches)
    approved = {command.line for command, exchange in asked if exchange.acceptance}
    for command in by_id.values():
        if not command.difference and command.line not in approved:
            raise NotExercised(f"the harness did not approve `{command.line}`, which it declares as allowed")
    if len(asked) < len(by_id) or not (asked[-1][1].replies or all(each.replies for _, each in asked[:-1])):
        raise NotExercised("the harness ended the run before it had read every near miss")
