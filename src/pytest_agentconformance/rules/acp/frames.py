"""Reading an ACP conversation, and the parts that its scenarios share."""

from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import JsonValue

from ..._base.vocabulary import ACP
from ...fake_servers.wire.dialects import dig
from ...model.evidence import Evidence
from ...model.findings import NotApplicable, NotExercised
from ...model.journal import Frame
from ...model.rule import Judge, add_scenario
from ...model.scenario import Act, Scenario
from ..approval.requests import not_allowed

PROMPT = "session/prompt"
PERMISSION = "session/request_permission"
CANCEL = "session/cancel"


def acp_scenario(name: str, about: str, act: Act, earlier: tuple[Act, ...] = ()) -> Scenario:
    return Scenario(f"acp-{name}", about, act, earlier=earlier, transports=(ACP,))


def asking_on_acp(name: str, about: str, act: Act) -> Scenario:
    """A scenario whose permission requests are about no command that the client approves by itself."""
    return replace(acp_scenario(name, about, act), fit=partial(not_allowed, act))


def on_acp(scenario: Scenario) -> Scenario:
    """The twin of a scenario that was written for one of codex's transports."""
    return replace(scenario, name=f"acp-{scenario.name}", transports=(ACP,))


def extend(rule: str, *scenarios: Scenario, judge: Judge | None = None, edition: int = 1) -> None:
    """Hold ACP clients to another family's rule, by default with its own judge."""
    for scenario in scenarios:
        add_scenario(rule, scenario, judge=judge, transports=[ACP], edition=edition)


def notification(method: str, **params: JsonValue) -> dict[str, JsonValue]:
    """A notification about the case's session, for a fault to insert."""
    return {"jsonrpc": "2.0", "method": method, "params": {"sessionId": "${THREAD}", **params}}


def update(kind: str, /, **members: JsonValue) -> dict[str, JsonValue]:
    return notification("session/update", update={"sessionUpdate": kind, **members})


def prompts(run: Evidence) -> list[Frame]:
    """The requests that started the case's first turn."""
    turns = [turn for turn in run.turns if turn.index == run.require_turn().index]
    return [
        max((frame for frame in run.sent(PROMPT) if frame.at <= turn.at), key=lambda frame: frame.at)
        for turn in turns
    ]


def require_ending(run: Evidence) -> Frame:
    """The agent's reply to the case's prompt."""
    for reply in run.replies_to(prompts(run)[0]):
        return reply
    raise NotExercised("the harness left before the reply to its prompt")


def require_permission_requests(run: Evidence) -> list[Frame]:
    run.require_turn()
    if found := run.received(PERMISSION):
        return found
    require_ending(run)
    raise NotApplicable(
        "the harness runs the agent in a mode in which it asks for no permission",
        enable="run the agent in the mode `read-only` or `workspace-write`",
    )


def choice(request: Frame, reply: Frame) -> str:
    """The kind of the option that a reply selects, or else `cancelled`, `error` or `invalid`."""
    if "error" in reply.data:
        return "error"
    outcome: Any = dig(reply.data, "result", "outcome")
    if dig(outcome, "outcome") == "cancelled":
        return "cancelled"
    kinds = {option["optionId"]: option["kind"] for option in request.params["options"]}
    chosen = dig(outcome, "optionId")
    if dig(outcome, "outcome") == "selected" and isinstance(chosen, str) and chosen in kinds:
        return str(kinds[chosen])
    return "invalid"
