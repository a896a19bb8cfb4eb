"""The turn after another one, however that one ended."""

from collections.abc import Iterator

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, Outcome
from ...faults import Answer, Exit, Outrun
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_no_stall, expect_none
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Ended, Rejected, TurnStarted
from ...model.result import Result
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Scenario, Turn
from ...steps import Say, Think
from .._shared.endings import expect_answer, expect_no_crash, holds, made_by, relays_answer, terminal_events
from .cancelling import CANCELLED_THEN_OTHERS, require_cancel
from .failure import PARTIAL, REFUSAL
from .refusals import COMPLAINT, PASSING_REFUSALS
from .timeouts import LIMIT_S, SILENT_THEN_OTHERS

_SECOND, _FOURTH = "Three of them were schooners.", "The last came in at dawn."
#: The answer of each turn that has one.
_ANSWERS = {0: ANSWER, 1: _SECOND, 3: _FOURTH}

MIXED_ENDINGS = Scenario(
    "turns-end-differently",
    "On one thread two turns answer, one fails, one answers, and one completes without a message.",
    Act(
        turns=(
            Turn(),
            Turn((Say(_SECOND),)),
            Turn((PARTIAL, REFUSAL)),
            Turn((Say(_FOURTH),)),
            Turn((Think("There is nothing to add."),)),
        )
    ),
)
AFTER_REFUSALS = Scenario(
    "refused-then-asked-again",
    "Codex refuses the first `thread/start` and the first `turn/start`, and later a follow-up.",
    Act(
        turns=(*(Turn(case={"new_thread": True}),) * 3, Turn()),
        faults=(
            *PASSING_REFUSALS,
            Answer("turn/start", error={"code": -32603, "message": COMPLAINT}, nth=3, once=True),
        ),
    ),
    transports=(APP_SERVER,),
)
DIES_BETWEEN_TURNS = Scenario(
    "killed-between-turns",
    "Codex dies by SIGKILL when the first of three turns has completed, before the harness has read that.",
    Act(turns=(Turn(),) * 3, faults=(Exit("terminal", -9, turn=0), Outrun())),
    transports=(APP_SERVER,),
)


def results_of(run: Evidence) -> list[Result]:
    if not run.result or not run.result.turns:
        raise NotApplicable("the result has no `turns`", enable="report `turns` in the result file")
    return run.result.turns


def _mix_ups(run: Evidence, index: int, result: Result) -> Iterator[Broken]:
    ends, turn = terminal_events(run, index=index)[-1:], f"turn {index + 1}"
    if not ends:
        return
    if ends[0].status == "failed" and result.outcome is Outcome.SUCCESS:
        yield Broken(f"{turn} failed, and is reported as a success", *ends)
    elif ends[0].status == "completed" and index in _ANSWERS and result.outcome is not Outcome.SUCCESS:
        yield Broken(
            f"{turn} completed, and is reported as {result.outcome}", *ends, detail=excerpt(result.error)
        )
    elif result.outcome is Outcome.SUCCESS and relays_answer(run) and result.text is not None:
        earlier = [text for n, text in {**_ANSWERS, 2: PARTIAL.text}.items() if n < index]
        if any(holds(result.text, text) for text in earlier):
            yield Broken(
                f"{turn} is reported with an earlier turn's text", *ends, detail=excerpt(result.text)
            )
        elif not holds(result.text, _ANSWERS.get(index, "")):
            yield Broken(f"the answer of {turn} is lost", *ends, detail=excerpt(result.text))


@rule("exit.next-turn", must=EVERY_PROFILE, scenario=MIXED_ENDINGS, builds_on=["exit.failed-turn"], edition=2)
def next_turn(run: Evidence) -> None:
    """A turn has its own outcome and its own text, whatever became of the turn before it.

    Text, an error or a busy flag that is kept for the whole session outlives its turn. So does the late
    `turn/completed` of a turn that was given up.

    Fix: keep a turn's state with the turn, match events by turn id, and check that codex is alive before
    each turn.
    """
    run.require_turn(1)
    expect_no_crash(run, *terminal_events(run, index=None)[-1:])
    expect_none(run, (each for turn in enumerate(results_of(run)) for each in _mix_ups(run, *turn)))
    threads = {turn.index: turn for turn in run.turns}
    if 3 in threads and threads[0].thread == threads[1].thread and starts_over(run, threads[0], threads[3]):
        raise Broken("after a failed turn, the next runs on a new thread, without the session's history")


def starts_over(run: Evidence, earlier: TurnStarted, later: TurnStarted) -> bool:
    """Whether the later turn knows nothing of the earlier one."""
    is_fork = any(thread.id == later.thread and thread.how == "fork" for thread in run.threads)
    told = (later.prompt, later.instructions, *(f.text for f in run.sent() if later.thread in f.text))
    # A harness that wraps a prompt in words of its own may quote it bare.
    asked = (case["prompt"] for act in (*run.earlier, run) for case in act.case.get("turns", [act.case]))
    parts = (earlier.prompt, *(each for each in asked if each in earlier.prompt), ANSWER, PARTIAL.text)
    quotes = any(holds(text, part) for text in told for part in parts)
    return later.thread != earlier.thread and not is_fork and not quotes


def _expect_no_stall_afterwards(run: Evidence) -> None:
    """A stall in the turn that is given up is for the rule about that."""
    ends, launches = terminal_events(run), [turn.launch for turn in run.turns[:1]]
    if ends or any(each.launch in launches and each.at < run.ended_at for each in run.all(Ended)):
        expect_no_stall(run, *((frame, "given up") for frame in ends))


def outlives_timeout(run: Evidence) -> None:
    _expect_no_stall_afterwards(run)
    second = next((turn for turn in run.turns if turn.index == 1), None)
    if not second or not (results := results_of(run)[1:]):
        raise NotApplicable("the harness starts no further turn on the thread after a timeout")
    if results[0].outcome is not Outcome.SUCCESS:
        given_up = terminal_events(run, "interrupted")
        over_at = min((turn.at for turn in run.turns if turn.index == 2), default=run.ended_at)
        if not given_up or over_at - second.at > LIMIT_S * 0.9:
            raise NotExercised("the second turn may have run into the limit too")
        message = "the end of the turn that was given up is taken for that of the next"
        raise Broken(message, *given_up, detail=excerpt(results[0].error))
    if relays_answer(run) and results[0].text is not None and not holds(results[0].text, ANSWER):
        ends = terminal_events(run, index=None)[:2]
        raise Broken("the answer of the turn after a timeout is lost", *ends, detail=excerpt(results[0].text))


def outlives_cancel(run: Evidence) -> None:
    require_cancel(run)
    _expect_no_stall_afterwards(run)
    if not any(turn.index for turn in run.turns):
        raise NotApplicable("the harness starts no further turn after a cancel")
    ends = terminal_events(run, index=None)[:2]
    expect_no_crash(run, *ends)
    results = results_of(run)
    if results[-1].outcome is Outcome.CANCELLED and not terminal_events(run, "completed", 2):
        raise NotApplicable("the cancel holds for the later turns too")
    for result in results[1:2]:
        if result.outcome is not Outcome.SUCCESS:
            message = f"the turn after a cancel is reported as {result.outcome}"
            raise Broken(message, *ends, detail=excerpt(result.error))
        if relays_answer(run) and result.text is not None and not holds(result.text, ANSWER):
            raise Broken("the answer of the turn after a cancel is lost", *ends, detail=excerpt(result.text))


def notices_death(run: Evidence) -> None:
    run.require_fault("exit")
    expect_no_crash(run, *((frame, "then codex died") for frame in terminal_events(run)))
    results = run.result.turns if run.result and run.result.turns else []
    if results[1:] and results[1].outcome is Outcome.SUCCESS and not terminal_events(run, "completed", 1):
        raise Broken("turn 2 is reported as a success, and never ran")
    relaunched_at = max(launch.at for launch in run.launches if launch.transport)
    refusals = [each for each in run.all(Rejected) if each.what == "request" and each.at > relaunched_at]
    if relaunched_at > run.require_fault("exit").at and refusals and len(run.turns) == 1:
        message = "the new codex is taken to know what the dead one knew"
        raise Broken(message, *run.received()[-1:], detail=excerpt(refusals[-1].message))


def outlives_refusals(run: Evidence) -> None:
    refusals = [(frame, "refused once") for frame in made_by(run, "answer")]
    expect_no_crash(run, *refusals)
    if len(results := results_of(run)) < len(run.case["turns"]):
        raise NotApplicable("the harness starts no further turn after a refusal")
    failed = [result for result in results if result.outcome is not Outcome.SUCCESS]
    if len(failed) > len(refusals):
        raise Broken("a refusal fails the later turns too", *refusals, detail=excerpt(failed[-1].error))
    if len(results) - len(failed) > len(run.turns):
        raise Broken("a turn that codex refused is reported as a success", *refusals)


def session_goes_on(run: Evidence) -> None:
    """For a run that resumes what a failed one handed back."""
    if run.earlier and not run.turns:
        refusals = [reply for request in run.sent("thread/resume") for reply in run.replies_to(request)]
        message = "the session that the failed run handed back cannot be continued"
        raise Broken(message, *refusals, detail=excerpt(run.reason))
    expect_answer(run)


def history_goes_on(run: Evidence) -> None:
    """A session may be a name of the harness's own, for which it stores the thread only after a success."""
    if not run.earlier or not run.earlier[0].turns or not run.turns:
        raise NotApplicable("the harness runs no turn on a failed run's session")
    if starts_over(run, run.earlier[0].turns[-1], run.turns[-1]):
        raise Broken("the session of a failed run goes on in a new thread, without its history")


add_scenario("exit.next-turn", SILENT_THEN_OTHERS, judge=outlives_timeout, edition=2)
add_scenario("exit.next-turn", CANCELLED_THEN_OTHERS, judge=outlives_cancel, edition=2)
add_scenario("exit.next-turn", AFTER_REFUSALS, judge=outlives_refusals, edition=2)
add_scenario("exit.next-turn", DIES_BETWEEN_TURNS, judge=notices_death, edition=2)
