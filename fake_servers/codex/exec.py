"""`codex exec`, its subcommands and `codex review`: one turn, as JSON lines or as a log for a person."""

from __future__ import annotations

import os
import time

from ..codex_config import Refusal, grant_asked_trust
from ..quick import loads
from ..refusals import is_id
from ..templates import Gap, Templates, fill
from .admission import check_flags, check_own_request
from .rollouts import Rollout, stored_rollouts
from .thread import LoadedThread
from .turn import Wait

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from ..script import Json
    from .process import Process
    from .turn import Turn

#: A signal that comes just before a sleep begins is handled only when that sleep ends.
NAP_S = 0.2


def run(process: Process) -> int:
    call = process.call
    is_review = call.command.endswith("review")
    if is_review:
        from . import review

        review.check_arguments(process)
    elif call.command not in ("exec", "exec resume"):
        raise Gap(f"the fake cannot play `codex {call.command}`; run this harness with --real-codex")
    check_flags(process)
    if granted := grant_asked_trust(call):
        process.journal.write("wrote", path=granted)
    config = process.start()
    if not all(layer.applies for layer in config.layers):
        _notice(process, "exec.project-ignored")
    templates = Templates(process.script.pack, "exec" if call.flag("json") else "exec-text")
    target = review.named_target(process) if is_review else None
    session, prompt = (None, "") if target else _session_and_prompt(process)
    schema = _output_schema(process)
    if target:
        check_own_request(process, "review/start", {"target": target})
    check_own_request(process, "turn/start", {"input": [{"type": "text", "text": prompt}]})
    rollout = _rollout(process, session)
    thread = LoadedThread(process, templates, rollout, {}, "resume" if rollout.exists else "start")
    thread.open()
    settings = thread.settings.settings()
    turn: Turn
    if is_review:
        turn, steps = review.begin(
            process, templates, thread, target or {"type": "custom", "instructions": prompt}
        )
        prompt = turn.title
    else:
        turn, steps = thread.begin_turn(prompt, call.values("image"), schema)
    if settings["approval"] != "never" and settings["reviewer"] == "user" and not is_review:
        _notice(process, "exec.nobody-to-ask" + ".untrusted" * (settings["approval"] == "untrusted"))
    _show(process, templates.play("thread", thread.slots() | _heading(settings) | {"PROMPT": prompt}))
    _show(process, thread.model_warning() + turn.open())
    for item in turn.play(steps):
        if isinstance(item, Wait):
            thread.save()
            _sleep(item.seconds)
            continue
        if isinstance(item, dict) and item["type"] in ("turn.completed", "turn.failed"):
            thread.save()
        _show(process, [item])
    if not call.flag("json"):
        thread.save()
        if turn.completed and turn.message is not None:
            process.wire.send(turn.message)
    _write_last_message(process, turn.message if turn.completed else None)
    return 0 if turn.completed else 1


def _session_and_prompt(process: Process) -> tuple[str | None, str]:
    call = process.call
    session, prompt = call.value("SESSION_ID"), call.value("PROMPT")
    if prompt not in (None, "-"):
        if call.command == "exec" and not os.isatty(0):
            _notice(process, "exec.more-on-stdin")
            if (piped := process.wire.read_all()).strip():
                prompt = f"{prompt}\n\n<stdin>\n{piped.removesuffix(chr(10))}\n</stdin>"
        return session, str(prompt)
    if prompt is None:
        _notice(process, "exec.prompt-on-stdin")
    prompt = process.wire.read_all().removeprefix("\ufeff")
    if not prompt.strip():
        raise _refusal(process, "exec.no-prompt")
    return session, prompt


def _output_schema(process: Process) -> object:
    if not (path := process.call.value("output-schema")):
        return None
    try:
        with open(path, "rb") as file:
            return loads(file.read())
    except OSError:
        raise _refusal(process, "exec.no-schema-file", FILE=path) from None
    except ValueError:
        raise Gap("the pack does not say what codex makes of an output schema that is not JSON") from None


def _rollout(process: Process, session: str | None) -> Rollout:
    """The thread to resume. If there is none codex quietly starts one, unless the harness named an id."""
    call, found = process.call, []
    if session and is_id(session):
        found = stored_rollouts(process, session)
        if not found:
            raise _refusal(process, "exec.no-rollout", THREAD=session)
    elif call.command == "exec resume" and (session or call.flag("last")):
        found = [
            rollout
            for rollout in stored_rollouts(process)
            if not rollout.archived
            and (call.flag("last") or rollout.about["name"] == session)
            and (call.flag("all") or os.path.realpath(rollout.about["cwd"]) == os.path.realpath(call.cwd))
        ]
    rollout = found[0] if found else Rollout(process)
    rollout.about |= {"ran_under_exec": True} | ({} if found else {"source": "exec"})
    if not rollout.acquire() and process.commands.get("exec.other-writer"):
        raise _refusal(process, "exec.other-writer", THREAD=rollout.id)
    return rollout


def _heading(settings: Json) -> Json:
    sandbox = settings["sandbox"]
    if sandbox == "workspace-write":
        roots = ["workdir", *(["/tmp", "$TMPDIR"] * settings["temp_writable"]), *settings["writable_roots"]]
        sandbox += f" [{', '.join(roots)}]" + " (network access enabled)" * settings["network"]
    return {name.upper(): settings[name] for name in ("model", "provider", "approval")} | {"SANDBOX": sandbox}


def _show(process: Process, frames: Iterable[Any]) -> None:
    for frame in frames:
        if isinstance(frame, dict):
            process.wire.send(frame)
        else:
            process.say_aside(f"{frame}\n")


def _sleep(seconds: float | None) -> None:
    end = time.monotonic() + (float("inf") if seconds is None else seconds)
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(left, NAP_S))


def _write_last_message(process: Process, message: str | None) -> None:
    if path := process.call.value("output-last-message"):
        # The harness chose this file, which may be a pipe or lie outside the stage.
        process.journal.write("wrote", path=os.path.realpath(path))
        try:
            with open(path, "w", encoding="utf-8", errors="replace") as file:
                file.write(message or "")
        except OSError as error:
            process.say_aside(f'Failed to write last message file "{path}": {error.strerror}')


def _notice(process: Process, name: str) -> None:
    for line in (process.commands.get(name) or {"stderr": []})["stderr"]:
        process.wire.stderr(line)


def _refusal(process: Process, name: str, **slots: object) -> Refusal:
    recorded = fill(process.commands.recorded(name), slots)
    return Refusal("start", "\n".join(recorded["stderr"]))
