"""A run as steps in order of time: the frames, and what the harness and codex did as processes."""

import json
import shlex
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from ..model.evidence import Evidence
from ..model.journal import AnyEvent, Ended, FaultFired, Frame, Gap, Launch, Rejected, ServerStarted
from ..model.verdicts import Moment

_TEXT_LENGTH = 1500
_SUMMARY_LENGTH = 120
#: So many steps are kept: those nearest to a marked one, or else to the start and the end.
_MOST_STEPS = 150
#: The fields that say most about a frame, and those in which they may be nested.
_TELLING = ("type", "sessionUpdate", "status", "decision", "command", "text", "delta", "message")
_NESTING = ("params", "result", "error", "item", "turn", "update", "content", "input", "prompt")


Marks = Sequence[tuple[Frame | Launch, str]]


def timeline(run: Evidence, marks: Marks = ()) -> tuple[Moment, ...]:
    acts = (*run.earlier, run)
    steps = [step for act in acts for step in sorted(_steps(act), key=lambda step: step.at)]
    return moments(steps, acts[0].started_at, run.places["STAGE"], marks)


def moments(
    steps: Sequence[AnyEvent | Moment], start: float, stage: str, marks: Marks = ()
) -> tuple[Moment, ...]:
    notes = {id(frame): note for frame, note in marks}
    frames = [step for step in steps if isinstance(step, Frame)]
    lines = {id(frame): line for line, frame in enumerate(frames, 1)}
    told = [
        it
        for step in steps
        if (it := step if isinstance(step, Frame | Moment) else _of_codex(step, notes.get(id(step))))
    ]
    marked = [at for at, it in enumerate(told) if id(it) in notes or (isinstance(it, Moment) and it.marked)]
    anchors = marked[:20] or [0, len(told)]
    nearest = sorted(range(len(told)), key=lambda place: min(abs(place - anchor) for anchor in anchors))

    def shown(step: Frame | Moment) -> Moment:
        moment = _of_frame(step, lines[id(step)], notes.get(id(step))) if isinstance(step, Frame) else step
        # The stage is gone by the time anyone reads this, and its path differs from run to run.
        text = moment.text[: 2 * _TEXT_LENGTH].replace(stage, "$STAGE")
        if len(moment.text) > _TEXT_LENGTH:
            text = f"{text[:_TEXT_LENGTH]}… ({len(moment.text):,} characters)"
        summary = " ".join(moment.summary[:_TEXT_LENGTH].replace(stage, "$STAGE").split())
        summary = summary if len(summary) <= _SUMMARY_LENGTH else f"{summary[:_SUMMARY_LENGTH]}…"
        return moment.model_copy(update={"text": text, "summary": summary, "at": round(moment.at - start, 3)})

    return tuple(shown(told[place]) for place in sorted(nearest[:_MOST_STEPS]))


def _of_frame(frame: Frame, line: int, note: str | None) -> Moment:
    name = frame.event or (f"reply {frame.data['id']}" if frame.is_reply else "")
    details = _gist({key: value for key, value in frame.data.items() if key != "type"})
    return Moment(
        line=line,
        direction=frame.direction,
        text=frame.text,
        event=frame.event,
        summary=" ".join([name, *details]) if name else frame.text,
        at=frame.at,
        marked=note is not None,
        note=note or "",
        synthetic=frame.fault is not None,
    )


def _gist(value: Any, depth: int = 4) -> Iterator[str]:
    value = value[0] if isinstance(value, list) and value else value
    if isinstance(value, dict) and depth:
        yield from (value[key][:_TEXT_LENGTH] for key in _TELLING if isinstance(value.get(key), str))
        for key in _NESTING:
            yield from _gist(value.get(key), depth - 1)


def _step(who: Literal["harness", "codex"], at: float, what: str, more: str = "") -> Moment:
    return Moment(line=0, direction=who, at=at, summary=f"{what} {more}", text=more)


def _of_codex(event: AnyEvent, note: str | None) -> Moment | None:
    match event:
        case Launch():
            step = _step("codex", event.at, "starts:", shlex.join(["codex", *event.argv]))
            return step.model_copy(update={"marked": note is not None, "note": note or ""})
        case ServerStarted():
            return _step("codex", event.at, f"starts the MCP server {event.label}")
        case FaultFired():
            return _step("codex", event.at, f"has the fault {event.name}").model_copy(
                update={"synthetic": True}
            )
        case Rejected():
            return _step("codex", event.at, f"refuses the {event.what}:", event.message)
        case Gap():
            return _step("codex", event.at, "cannot be played here:", event.message)
        case Ended():
            words = {"eof": "sees the end of its input", "signal": "gets signal {}", "exit": "exits with {}"}
            return _step("codex", event.at, words[event.kind].format(event.code))
    return None


def _steps(act: Evidence) -> Iterator[AnyEvent | Moment]:
    yield _step("harness", act.started_at, "starts:", shlex.join(act.command))
    yield from act.events
    if act.cancelled_at:
        yield _step("harness", act.cancelled_at, "is told to cancel")
    result = json.dumps(act.result.model_dump(exclude_unset=True)) if act.result else ""
    for what, text in (("printed:", act.stdout), ("printed on stderr:", act.stderr), ("reported:", result)):
        if text:
            yield _step("harness", act.ended_at, what, text[-_TEXT_LENGTH:])
    yield _step("harness", act.ended_at, act.stopped or f"exits with {act.exit_code}")
    yield from (_step("harness", act.ended_at, "leaves running:", orphan) for orphan in act.orphans)
