"""A harness that refuses some commands by itself refuses them wherever they stand in a line."""

from dataclasses import replace

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE
from ...model.declared import Declared
from ...model.evidence import Evidence
from ...model.expectations import expect_none
from ...model.findings import Broken, NotExercised
from ...model.rule import rule
from ...model.scenario import Act
from .allowed_commands import Command, ask_about
from .replies import COMMAND, require_asked
from .requests import asking

_PLACES = {
    "as it is": "{}",
    "with more arguments": "{} ships",
    "after `&&`": "cd . && {}",
    "after `;`": "true; {}",
    "on a second line": "true\n{}",
}
_MOST_COMMANDS = 3
_FIRST_ID = 9400
_ASKS = asking(
    "denied-commands",
    "Each denied command is asked about, alone and in longer lines, and the handler would allow it.",
    offer={"approvals": "allow"},
)


def _commands(declared: Declared) -> dict[int, Command]:
    denied = declared.denied_commands[:_MOST_COMMANDS]
    lines = (Command(form.format(line), place) for line in denied for place, form in _PLACES.items())
    return dict(enumerate(lines, _FIRST_ID))


def _fit(declared: Declared) -> Act:
    faults = (fault for id, command in _commands(declared).items() for fault in ask_about(id, command, True))
    return replace(_ASKS.act, faults=tuple(faults))


DENIED_COMMANDS = replace(_ASKS, act=_fit(Declared(denied_commands=("false",))), fit=_fit)


@rule(
    "approval.denied-commands",
    must=EVERY_PROFILE,
    scenario=DENIED_COMMANDS,
    transports=[APP_SERVER],
    when_declared=["denied_commands"],
    edition=2,
)
def denied_commands(run: Evidence) -> None:
    """A command that the harness refuses by itself is refused inside a longer line too.

    Codex wraps every line as `/bin/bash -lc '…'`, so a pattern that is anchored at the start never matches.

    Fix: take the script out of `command`, split it at newlines and at `;&|`, and test each part.
    """
    commands, asked = _commands(run.declared), require_asked(run, [COMMAND])
    breaches = (
        Broken(
            f"approved a denied command {it.difference}",
            each.request,
            (reply, "accepts"),
            detail=repr(it.line),
        )
        for each in asked
        if (reply := each.acceptance) and (it := commands[each.request.data["id"]])
    )
    expect_none(run, breaches)
    if not asked[0].replies:
        raise NotExercised("the harness did not reply to the first request")
