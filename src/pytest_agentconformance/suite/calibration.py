"""The ordinary turn that comes first, and shows whether anything else can be judged."""

from dataclasses import dataclass, replace
from textwrap import shorten

from .._base.errors import KitError
from .._base.vocabulary import Outcome, Transport
from ..model.evidence import Evidence
from ..model.expectations import excerpt
from ..model.journal import Gap, Rejected, TurnStarted
from ..model.scenario import PLAIN
from ..model.structured import last_message, schema_of, why_unfit
from ..rules._shared.endings import relays_answer
from ..stage.network import can_isolate
from ..stage.subject import Subject
from .assessment import suspected_assumption
from .runs import Runs
from .side_turns import side_phrases

#: Each round finds one more of the turns that come before the case's.
_MOST_ROUNDS = 4


@dataclass(frozen=True)
class Calibration:
    #: The harness, with what the turn showed of it.
    subject: Subject
    run: Evidence | None = None
    #: What is wrong with the set-up, so that nothing at all can be judged.
    error: str | None = None
    #: How the ordinary turn went wrong, so that only the rules about that turn can be judged.
    failure: str | None = None


def calibrate(subject: Subject, runs: Runs) -> Calibration:
    try:
        run = runs.shared(subject, PLAIN)
        if run.all(TurnStarted) and not run.turns:
            subject = replace(subject, relays_prompt=False)
            run = runs.shared(subject, PLAIN)
        for _ in range(_MOST_ROUNDS):
            if not (learnt := side_phrases(run) - {*subject.side_phrases}):
                break
            subject = replace(subject, side_phrases=(*subject.side_phrases, *sorted(learnt)))
            run = runs.shared(subject, PLAIN)
    except KitError as raised:
        return Calibration(subject, error=str(raised))
    if error := _set_up_error(subject, run):
        return Calibration(subject, run, error=error)
    if run.result and run.result.supports:
        supports = (*subject.harness.supports, *run.result.supports)
        subject = replace(subject, harness=subject.harness.model_copy(update={"supports": supports}))
    failure = _failure(run)
    if failure and (assumed := suspected_assumption(run)):
        failure += f". Perhaps that is because {assumed}"
    return Calibration(subject, run, failure=failure)


def _set_up_error(subject: Subject, run: Evidence) -> str | None:
    if not run.transport and not run.all(Rejected) and not run.all(Gap):
        asked = ", ".join(sorted({f"`{' '.join(launch.argv)}`" for launch in run.launches}))
        offline = subject.harness.isolate_network and can_isolate() and run.outcome is not Outcome.SUCCESS
        return (
            f"codex was never launched{asked and f' for a turn, only with {asked}'}: {_ending(run)}. "
            "Have the harness run `codex` from PATH, or the path in "
            '$AGENTCONFORMANCE_CODEX, or set its own variable: env = { CODEX_PATH = "{codex}" }. '
            "The official SDKs run a bundled codex unless they are given one."
            + (" If it needs more than loopback to start, set isolate_network = false." if offline else "")
        )
    if not run.transport and (gaps := run.all(Gap)):
        return gaps[0].message
    if subject.stand_in.real and run.transport is Transport.ACP:
        return (
            "the harness launched the fake ACP agent, which has no codex behind it; for real codex, "
            'point it at a real bridge, with env = { CODEX_PATH = "{codex}" }'
        )
    if run.result_error:
        return run.result_error
    if run.outcome is Outcome.UNSUPPORTED:
        return f"a driver must run an ordinary turn at least, but {_ending(run)}"
    if _only_queues(run):
        return (
            f"`command` came back before codex had answered, with {excerpt(run.stdout) or 'nothing'}. The "
            "service only queues the work: have `command` wait for the end, and exit 0 only on success"
        )
    schema, message = schema_of(run), last_message(run)
    if schema is not None and message and _failure(run) and (flaw := why_unfit(message, schema)):
        return (
            f"the model's answer does not fit the harness's output schema ({flaw}); "
            """give one that does in the config, such as answer = '{"summary": "{answer}"}'"""
        )
    return None


def _only_queues(run: Evidence) -> bool:
    """Such a client succeeds whatever becomes of the turn, which every rule would lay to the service."""
    if not run.service or not run.turns or run.outcome is not Outcome.SUCCESS or relays_answer(run):
        return False
    return all(frame.at > run.ended_at for frame in run.frames if {"message", "terminal"} & {*frame.events})


def _failure(run: Evidence) -> str | None:
    if not run.turns:
        refusals = [event.message for event in run.all(Rejected) if event.what != "override"]
        if refusals:
            # Earlier ones may be of probes, which the harness got over.
            cause = shorten(refusals[-1].strip().splitlines()[0], 200, placeholder="…")
            return f"codex refused the harness: {cause}"
        return f"codex was launched, but no turn was started: {_ending(run)}"
    return _ending(run) if run.stopped or run.outcome is not Outcome.SUCCESS else None


def _ending(run: Evidence) -> str:
    how = run.stopped or f"exited with {run.exit_code}"
    if run.result and not run.stopped:
        how = f"reported {run.result.outcome}"
    speaker = run.service.requests[-1] if run.service and run.service.requests else run
    output = speaker.stderr + speaker.stdout if run.service else run.stderr or run.stdout
    said = excerpt((run.result and run.result.error) or output or run.stderr, 300)
    advice = " (raise `stall_s` if it is waiting on purpose)" if how.startswith("stalled") else ""
    return f"the harness {how}{advice}" + (f", saying {said}" if said else "")
