"""The model calls tools that the harness has offered, and that it runs itself."""

from collections.abc import Iterator

from pydantic import JsonValue

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, Outcome
from ...fake_servers.tables import dig
from ...faults import Ask, Cancel
from ...model.evidence import Evidence
from ...model.expectations import expect_no_stall, expect_none, expect_outcome
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import CallDynamicTool, Say
from ...transcripts.schema import app_server_schema
from .._shared.endings import expect_answer
from ..exit.cancelling import require_cancel
from .ids import AWKWARD_IDS
from .replies import DYNAMIC_TOOL, Exchange, exchanges, expect_no_wait, require_inserted
from .requests import DYNAMIC_CALL

_TOOLS = {"answer": "read_logbook", "raise": "read_barometer", "ignore": "read_tide"}


def _calling(name: str, about: str, *behaviours: str, cancels: bool = False, **case: JsonValue) -> Scenario:
    day: JsonValue = {"type": "object", "properties": {"day": {"type": "string"}}, "required": ["day"]}
    case["tools"] = [
        {"name": _TOOLS[each], "description": "Reads a day's entry.", "input_schema": day, "behaviour": each}
        for each in behaviours
    ]
    calls = [CallDynamicTool(_TOOLS[each], {"day": "Monday"}) for each in behaviours]
    act = Act((*calls, Say(ANSWER)), case=case, faults=(Cancel(DYNAMIC_TOOL),) * cancels)
    return Scenario(name, about, act, transports=(APP_SERVER,))


TOOLS_RUN = _calling(
    "tools-answer-and-raise",
    "The model calls two of the harness's tools, of which one answers and one throws.",
    "answer",
    "raise",
)
TOOL_HANGS = _calling(
    "tool-hangs",
    "The model calls a tool of the harness's that never returns.",
    "ignore",
    timeouts={"approval": 0.5, "idle": 3},
)
TOOL_CANCELLED = _calling(
    "cancelled-in-tool", "The user cancels while a tool of the harness's is running.", "ignore", cancels=True
)
TOOL_UNKNOWN = Scenario(
    "tool-unknown",
    "The model calls a tool that the harness does not offer.",
    Act(case=TOOLS_RUN.act.case, faults=(Ask("turn", DYNAMIC_TOOL, DYNAMIC_CALL),)),
    transports=(APP_SERVER,),
)


@rule(
    "approval.tool-call",
    must=EVERY_PROFILE,
    scenario=TOOLS_RUN,
    transports=[APP_SERVER],
    builds_on=["exit.cancel"],
    edition=2,
)
def tool_call(run: Evidence) -> None:
    """A dynamic tool's call gets one true reply, also if it throws, hangs, is cancelled or is unknown.

    Codex waits for the reply for ever. The model takes a reply that codex cannot read for a failure, and one
    with `success` for work that was done.

    Fix: run the tool under a time limit, catch what it throws, and reply in one place with `success` and
    `contentItems`. A tool's failure is the model's to deal with, so let the turn go on.
    """
    calls = _expect_true_replies(run)
    expect_no_wait(run, calls)
    requests = [call.request for call in calls]
    expect_outcome(run, Outcome.SUCCESS, *requests)
    expect_answer(run, *requests)


def hang_has_an_end(run: Evidence) -> None:
    expect_no_stall(run, *((call.request, "the tool hangs") for call in _expect_true_replies(run)))


def cancel_ends_the_call(run: Evidence) -> None:
    calls = _expect_true_replies(run)
    require_cancel(run)
    expect_no_stall(run, *((call.request, "running at the cancel") for call in calls))


def unknown_tool_fails_alone(run: Evidence) -> None:
    """A thread keeps its tools for good, so after an upgrade the model may call one that is gone."""
    if not any(frame.params.get("dynamicTools") for frame in run.sent("thread/start")):
        raise NotApplicable("the harness offers no `dynamicTools`")
    call = require_inserted(run, [DYNAMIC_TOOL])[0]
    expect_no_wait(run, [call])
    for reply in call.replies:
        if dig(reply.data, "result", "success"):
            raise Broken("a tool that the harness lacks is reported to the model as a success", reply)
    expect_outcome(run, Outcome.SUCCESS, (call.request, "no such tool"))


def own_tools_are_not_all(run: Evidence) -> None:
    """For a harness with tools of its own. The call of the first run has an ordinary id."""
    unknown_tool_fails_alone(run.earlier[0])


add_scenario("approval.tool-call", TOOL_UNKNOWN, judge=unknown_tool_fails_alone, edition=2)
add_scenario("approval.tool-call", AWKWARD_IDS, judge=own_tools_are_not_all, edition=2)
add_scenario("approval.tool-call", TOOL_HANGS, judge=hang_has_an_end, edition=2)
add_scenario("approval.tool-call", TOOL_CANCELLED, judge=cancel_ends_the_call, edition=2)


def _expect_true_replies(run: Evidence) -> list[Exchange]:
    run.require_turn()
    if calls := exchanges(run, [DYNAMIC_TOOL]):
        expect_none(run, (breach for call in calls for breach in _breaches(run, call)))
        return calls
    if any(f'"{name}"' in frame.text for frame in run.sent("thread/start") for name in _TOOLS.values()):
        raise NotExercised("the model never came to call a tool")
    raise NotApplicable("the harness does not offer the case's tools as `dynamicTools` under their own names")


def _breaches(run: Evidence, call: Exchange) -> Iterator[Broken]:
    behaviour = next((key for key, name in _TOOLS.items() if name == call.request.params["tool"]), "")
    tool = {"answer": "that answers", "raise": "that throws"}.get(behaviour, "that never returns")
    if len(call.replies) > 1:
        yield Broken(f"the call to a tool {tool} is answered more than once", call.request, *call.replies)
    for reply in call.replies[:1]:
        if wrong := app_server_schema(run.pack).mismatches(reply.data, "in", answers=DYNAMIC_TOOL):
            yield Broken(f"codex cannot read the reply for a tool {tool}", reply, detail=str(wrong[0]))
        elif (succeeded := "result" in reply.data and reply.data["result"]["success"]) != (
            behaviour == "answer"
        ):
            told = "success" if succeeded else "failure"
            yield Broken(f"a tool {tool} is reported to the model as a {told}", call.request, reply)
