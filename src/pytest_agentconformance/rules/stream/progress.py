"""What a harness passes on of a turn's work, and when."""

from collections.abc import Iterator

from ..._base.values import Json
from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, EXEC, Outcome
from ...faults import Drop, Fault, Insert, Play, Wait
from ...model.declared import Shown
from ...model.evidence import Evidence
from ...model.expectations import expect_none
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import CallTool, Patch, Plan, Say, Shell, Think
from .._shared.endings import turn_events
from .._shared.items import item_completed, item_frames
from ..redaction.outputs import logs, return_values

#: A short word for each piece of work, which nothing else in the run has.
WORDS: dict[Shown, tuple[str, ...]] = {
    "commentary": ("Samphire", "Teasel"),
    "reasoning": ("Bogbean",),
    "plan": ("Sundew",),
    "commands": ("madder", "woad"),
    "command-output": ("Eyebright", "Henbane"),
    "patches": ("yarrow",),
    "tool-calls": ("sorrel", "tansy"),
    "tool-results": ("Comfrey",),
    "searches": ("agrimony",),
    "warnings": ("Bryony",),
}
_SEARCH: Json = {"id": "item_82", "query": ""}
_SEARCHED: Json = {"query": "agrimony tides", "action": {"type": "search", "query": "agrimony tides"}}
_CALL: Json = {
    "id": "item_83",
    "server": "harbour",
    "tool": "tansy",
    "arguments": {},
    "result": None,
    "error": None,
}
_CALL_FAILED: Json = {"status": "failed", "error": {"message": "the server has gone"}}
_WARNING = "Bryony is no longer supported."
_ON_APP_SERVER: tuple[Json, ...] = (
    *item_frames(APP_SERVER, _SEARCH | {"type": "webSearch", "action": None}, _SEARCHED),
    *item_frames(APP_SERVER, _CALL | {"type": "mcpToolCall", "status": "inProgress"}, _CALL_FAILED),
    {"method": "warning", "params": {"threadId": "${THREAD}", "message": _WARNING}},
)
_ON_EXEC = (
    *item_frames(EXEC, _SEARCH | {"type": "web_search", "action": {"type": "other"}}, _SEARCHED),
    *item_frames(EXEC, _CALL | {"type": "mcp_tool_call", "status": "in_progress"}, _CALL_FAILED),
    item_completed(EXEC, {"id": "item_84", "type": "error", "message": _WARNING}),
)
#: As faults, these need no approval, no server and no writable sandbox.
_WORK: tuple[Fault, ...] = (
    Play(
        "turn",
        (
            Shell("Eyebright\n", command="madder --count"),
            Shell("Henbane\n", exit_code=3, command="woad --count"),
            Patch("yarrow.txt", "eleven\n"),
            CallTool("harbour", "sorrel", result="Comfrey"),
        ),
    ),
    Insert("turn", _ON_APP_SERVER, transport=APP_SERVER),
    Insert("turn", _ON_EXEC, transport=EXEC),
)
_STEPS = (
    Say("Samphire is on the list.", "commentary"),
    Plan(("Sundew",)),
    Say("Teasel is next.", "commentary"),
    Think("Bogbean comes last."),
    Say(ANSWER, "final_answer"),
)
_ABOUT = "The turn has commentary, reasoning, a plan, commands, a patch, tool calls, a search and a warning"
#: The time that a harness gets to show the work, once it has read all of it.
_HELD_S = 1.5
ALL_KINDS_OF_WORK = Scenario(
    "all-kinds-of-work",
    f"{_ABOUT}. One command and one call fail. The turn's end comes a while after the rest.",
    Act(_STEPS, faults=(*_WORK, Wait("terminal", _HELD_S, before=True, after_rest=True)), timed=True),
)
_DELTAS = ("item/agentMessage/delta", "item/reasoning/summaryTextDelta")
WORK_WITHOUT_DELTAS = Scenario(
    "work-without-deltas",
    f"{_ABOUT}. Text comes only whole, as from a provider that does not stream.",
    Act(_STEPS, faults=(*_WORK, *(Drop(method, nth=0) for method in _DELTAS))),
    transports=(APP_SERVER,),
)


def _sent(run: Evidence) -> dict[Shown, tuple[str, ...]]:
    """The declared kinds of work that this release and this kind of turn tell of."""
    if run.outcome is not Outcome.SUCCESS or not run.turns:
        raise NotExercised("the harness did not see the turn through")
    # A harness that has opted out of a notification is to blame for that itself.
    has_opted_out = any("optOutNotificationMethods" in frame.text for frame in run.sent("initialize"))
    heard = " ".join(frame.text for frame in run.frames if frame.direction != "in")
    declared = {kind: WORDS[kind] for kind in run.declared.shows if kind in WORDS}
    return {
        kind: words for kind, words in declared.items() if has_opted_out or all(it in heard for it in words)
    }


@rule(
    "stream.progress",
    must=EVERY_PROFILE,
    scenario=ALL_KINDS_OF_WORK,
    when_declared=["shows"],
    edition=2,
)
def progress(run: Evidence) -> None:
    """Each kind of work that the harness declares in `shows` is passed on, and with `live` before the end.

    A field that is read under another name, or an item type that nobody mapped, fails in silence. Output that
    is held until the end looks like a hang to a person and to a watchdog.

    Fix: map each type of item, from its completed form if no deltas came, and flush after each line. The
    driver has to print what the harness shows, as it comes.
    """
    if not (sent := _sent(run)):
        raise NotApplicable("codex tells of none of the declared kinds of work here")
    outputs = (output.content for output in logs(run) + return_values(run))
    shown = " ".join(it if isinstance(it, str) else it.decode(errors="replace") for it in outputs)
    expect_none(run, (breach for work in sent.items() for breach in _unshown(run, shown, *work)))


def _unshown(run: Evidence, shown: str, kind: Shown, words: tuple[str, ...]) -> Iterator[Broken]:
    if word := next((word for word in words if word not in shown), None):
        frames = [frame for frame in run.received() if word in frame.text][-1:]
        detail = f"{word!r} is in no output, log or result"
        yield Broken(f"the harness does not show {kind}", *frames, detail=detail)
        return
    # The output of a service, and of a function in this process, has no times.
    is_timed = run.scenario == ALL_KINDS_OF_WORK.name and (run.writes or not run.stdout + run.stderr)
    is_live = "live" in run.declared.shows and is_timed and not run.service
    for end in turn_events(run, "terminal")[-1:] if is_live else ():
        # The last of a kind may be kept until the next line shows that it is not the answer.
        if words[0] not in "".join(text for at, text in run.writes if at < end.at):
            yield Broken(f"the harness does not print {kind} before the turn is over", end)


add_scenario("stream.progress", WORK_WITHOUT_DELTAS, edition=2)
