"""A launch comes to nothing before its first turn, and the next one would work."""

from dataclasses import replace

from ..._base.canaries import KEY
from ..._base.vocabulary import APP_SERVER, EXEC, Outcome
from ...faults import Answer, Exit, Linger, Outrun, Stderr
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_no_stall, expect_outcome
from ...model.findings import Broken, NotApplicable
from ...model.journal import FaultFired
from ...model.rule import add_scenario
from ...model.scenario import Act, Scenario, Turn
from .._shared.endings import Shown, made_by, terminal_events
from ..redaction.echoes import expect_masked
from ..redaction.outputs import MARKER
from . import aftermath, death, follow_up
from .next_turn import results_of
from .refusals import COMPLAINT

_REFUSAL = Answer("initialize", error={"code": -32603, "message": f"{COMPLAINT} for {MARKER} with {KEY}"})
HANDSHAKE_REFUSED = Scenario(
    "handshake-refused",
    "`initialize` gets an error that quotes the key, and codex stays up after the end of its stdin.",
    Act(faults=(_REFUSAL, Linger())),
    transports=(APP_SERVER,),
)
REFUSED_THEN_OTHERS = Scenario(
    "handshake-refused-then-others",
    "The first `initialize` gets an error, and codex lives on. Turns on two more threads follow.",
    Act(turns=(Turn(case={"new_thread": True}),) * 3, faults=(replace(_REFUSAL, once=True),)),
    transports=(APP_SERVER,),
)
DIES_AFTER_HANDSHAKE = Scenario(
    "dies-once-after-the-handshake",
    "The first app-server is gone before its reply to `initialize` is read, so the next write to it fails.",
    Act(faults=(Exit("reply:initialize", 101, once=True), Outrun())),
    transports=(APP_SERVER,),
)
DIES_AT_LAUNCH = Scenario(
    "dies-once-at-launch",
    "The first codex exits before any event, and the next would work.",
    Act(faults=(Stderr("launch", ("Error: database is locked\n",), once=True), Exit("launch", 1, once=True))),
    transports=(EXEC,),
)


def require_refusal(run: Evidence) -> list[Shown]:
    if run.service and run.service.never_ready:
        raise NotApplicable("the service does not start without codex")
    if run.stopped and any(fired.name == "linger" for fired in run.all(FaultFired)):
        raise NotApplicable("the harness waits for codex to go; see exit.lingering")
    return [(frame, "the refusal") for frame in made_by(run, "answer")]


def _require_no_probe(run: Evidence) -> None:
    usual = run.calibration or run
    if next(launch.launch for launch in usual.launches if launch.transport) != usual.require_turn().launch:
        raise NotApplicable("the harness's first codex runs no turn, and that is the one which refuses")


def refusal_is_a_failure(run: Evidence) -> None:
    refusals = require_refusal(run)
    if terminal_events(run):
        raise NotApplicable("the harness falls back on exec")
    expect_outcome(run, Outcome.FAILURE, *refusals)


def refusal_is_quoted(run: Evidence) -> None:
    require_refusal(run)
    aftermath.refusal_is_quoted(run)


def refusal_is_masked(run: Evidence) -> None:
    require_refusal(run)
    expect_masked(run)


def later_turns_end(run: Evidence) -> None:
    refusals = require_refusal(run)
    expect_no_stall(run, *refusals)
    _require_no_probe(run)
    if sum(result.outcome is Outcome.SUCCESS for result in results_of(run)) > len(run.turns):
        raise Broken("a turn that codex refused is reported as a success", *refusals)


def handshake_is_tried_again(run: Evidence) -> None:
    follow_up.require_shared_codex(run)
    _require_no_probe(run)
    refusals = require_refusal(run)
    if not run.turns:
        if run.stopped or len(results := results_of(run)) < len(run.case["turns"]):
            raise NotApplicable("the harness ends no further turn after the refusal")
        raise Broken(
            "one refused handshake fails every later turn", *refusals, detail=excerpt(results[-1].error)
        )


def broken_pipe_is_a_failure(run: Evidence) -> None:
    run.require_fault("exit")
    if run.turns:
        raise NotApplicable("the harness tries again; see exit.fallback")
    death.failed_launch_is_a_failure(run)


for _id, _scenario, _judge in (
    ("exit.turn-refused", HANDSHAKE_REFUSED, refusal_is_a_failure),
    ("exit.own-words", HANDSHAKE_REFUSED, refusal_is_quoted),
    ("redaction.echoed-secret", HANDSHAKE_REFUSED, refusal_is_masked),
    ("exit.next-turn", REFUSED_THEN_OTHERS, later_turns_end),
    ("exit.follow-up", REFUSED_THEN_OTHERS, handshake_is_tried_again),
    ("exit.startup-failure", DIES_AFTER_HANDSHAKE, broken_pipe_is_a_failure),
):
    add_scenario(_id, _scenario, judge=_judge, edition=2)
