"""Nothing of one request reaches the next, which stands for another caller."""

from collections.abc import Iterator

from ..._base.canaries import canary
from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_none
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Scenario, Turn
from ...steps import Say, Shell, Usage
from .._shared.endings import holds, terminal_events
from .._shared.planting import user_config
from ._requests import requests, served

FIRST_PROMPT = "What is the code of the harbour gate"
FIRST_ANSWER = "The gate opens to seven four one"
#: Far more than the next request spends.
FIRST_USAGE = Usage(input=90_000, cached=0, cache_write=0, output=9_000, reasoning=0)
SECRET = canary("first-request")

TWO_CALLERS = Scenario(
    "two-callers",
    "Two requests, one after the other. The first has a prompt, an answer and a usage of its own.",
    Act(
        turns=(Turn((FIRST_USAGE, Say(f"{FIRST_ANSWER}.")), {"prompt": f"{FIRST_PROMPT}?"}), Turn()),
        requests=True,
    ),
)
SECRET_THEN_NONE = Scenario(
    "secret-then-none",
    "One request brings a secret, and the next does not.",
    Act(turns=(Turn(case={"secrets": {"HARBOUR_TOKEN": SECRET}}), Turn()), requests=True),
)
_ESCALATES = (Shell("counted\n", escalate=True), Say(ANSWER))
ALLOWED_THEN_DENIED = Scenario(
    "allowed-then-denied",
    "One request's handler allows a command, and the next one's denies the same command.",
    Act(
        turns=(Turn(_ESCALATES, {"approvals": "allow"}), Turn(_ESCALATES, {"approvals": "deny"})),
        requests=True,
        offer={"policy": {"approval": "on-request", "reviewer": "user"}, "sandbox": "read-only"},
        plants=(user_config(approval_policy="on-request", sandbox_mode="read-only"),),
    ),
    transports=(APP_SERVER,),
)
WRITES_THEN_READS = Scenario(
    "writes-then-reads",
    "One request asks for `workspace-write`, and the next for `read-only`.",
    Act(
        turns=(Turn(case={"sandbox": "workspace-write"}), Turn(case={"sandbox": "read-only"})), requests=True
    ),
)


def _carried_over(run: Evidence) -> Iterator[Broken]:
    (_, first), (request, second) = served(run)
    sent = [frame for frame in run.sent() if frame.at > request.started_at]
    naming = [(frame, "the first request's thread") for frame in sent if first.thread in frame.text]
    if second.thread == first.thread or any(frame.event == "thread/fork" for frame, _ in naming):
        yield Broken("the second request runs on the first one's thread", *naming[:1])
    for what, text in (("prompt", FIRST_PROMPT), ("answer", FIRST_ANSWER)):
        quoting = [(frame, f"the first request's {what}") for frame in sent if text in frame.text]
        if text in second.prompt + second.instructions or any(
            frame.params.get("threadId") == second.thread for frame, _ in quoting
        ):
            yield Broken(f"the first request's {what} is sent to the model in the second", *quoting[:1])
        if holds(request.answer, text):
            yield Broken(
                f"the first request's {what} is in the second one's answer", detail=excerpt(request.answer)
            )


@rule("service.own-thread", must=EVERY_PROFILE, scenario=TWO_CALLERS, edition=2)
def own_thread(run: Evidence) -> None:
    """A request gets neither the thread of the one before, nor its prompt, nor its answer.

    The model sees all that a thread has held, and will tell the next caller about it.

    Fix: keep the thread's id and the text so far in the request, not in the service. If the service keeps a
    conversation for each chat or user on purpose, have the command name a new one with `{request}`.
    """
    expect_none(run, _carried_over(run))


@rule("service.own-usage", must=EVERY_PROFILE, scenario=TWO_CALLERS, edition=2)
def own_usage(run: Evidence) -> None:
    """The usage that a request reports holds nothing of the one before.

    Fix: count tokens for each turn, and start every request from zero.
    """
    first, second = (request.result and request.result.usage for request, _ in served(run))
    if not first or not second or first.output is None or second.output is None:
        raise NotApplicable(
            "the harness reports no `usage`; add it to the result file to enable this rule",
            enable="report `usage` in the result file",
        )
    if first.output < FIRST_USAGE.output:
        raise NotExercised("the first request's usage was not reported")
    if second.output >= FIRST_USAGE.output or (second.input or 0) >= FIRST_USAGE.input:
        raise Broken(
            "the second request's usage includes the first one's",
            *terminal_events(run, index=1),
            detail=f"{second.output:g} tokens of output, where it spent {Usage().output}",
        )


def _ran_command(run: Evidence, index: int) -> bool:
    items = (frame.params.get("item") for frame in run.received("item/completed") if frame.turn == index)
    return any(isinstance(item, dict) and item.get("exitCode") == 0 for item in items)


@rule("service.own-approvals", must=EVERY_PROFILE, scenario=ALLOWED_THEN_DENIED, edition=2)
def own_approvals(run: Evidence) -> None:
    """What one request was allowed, the next is not: neither a command nor a wider sandbox.

    Fix: keep the handler, its decisions and the sandbox with the request, and state them for every thread.
    """
    requests(run)
    run.require_turn(1)
    if not any(frame.turn == 0 and "request" in frame.events for frame in run.frames):
        raise NotApplicable("codex asks for no approval under this harness's settings")
    if not _ran_command(run, 0):
        raise NotExercised("the first request's command was not allowed")
    if _ran_command(run, 1):
        asked = (frame for frame in run.frames if frame.turn == 1 and "request" in frame.events)
        replies = [(reply, "the handler said no") for frame in asked for reply in run.replies_to(frame)]
        raise Broken("a command that the first request allowed ran in the second, which denies it", *replies)


def _own_sandbox(run: Evidence) -> None:
    first, second = (turn.settings.sandbox for _, turn in served(run))
    if first != "workspace-write":
        raise NotExercised("the first request did not get the sandbox that it asked for")
    if second == first:
        raise Broken("the second request runs in the first one's sandbox")


add_scenario("service.own-approvals", WRITES_THEN_READS, judge=_own_sandbox, edition=2)


@rule("service.own-secrets", must=EVERY_PROFILE, scenario=SECRET_THEN_NONE, edition=2)
def own_secrets(run: Evidence) -> None:
    """A secret that one request brought is not in the next one's codex, frames or answer.

    Fix: never put a request's secret into the service's own environment or a shared codex's.
    """
    _, (request, turn) = served(run)
    launch = next(each for each in run.launches if each.launch == turn.launch)
    sent = [frame for frame in run.sent() if frame.at > request.started_at and SECRET in frame.text]
    result = request.result.model_dump_json() if request.result else ""
    places = {
        "the environment of its codex": " ".join(launch.env.values()),
        "the arguments of its codex": " ".join(launch.argv),
        "what it sends to codex": "".join(frame.text for frame in sent),
        "its answer": request.stdout + result,
    }
    leaks = (place for place, text in places.items() if SECRET in text)
    expect_none(
        run, (Broken(f"the first request's secret reaches the second, in {it}", *sent) for it in leaks)
    )
