"""`codex exec`. A launch is slow, so one turn holds many steps, with a message between each two."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ..._base.errors import KitError
from ..._base.text import UUID
from ...fake_servers.codex.tools import turn_diff
from ...model.scenario import Plant
from ...steps import CutStream, Fail, Hang, Patch, Say, Step, Think
from ..client import TIMEOUT_S, prompt_for
from ..cutter import slot
from ..recorder import Output, Recorder
from .protocol import SIGNALS
from .samples import APPROVED, CAUSES, MESSAGE, MODEL, SERVER_TABLE, TEXT, Samples, values_of
from .threads import UNKNOWN_THREAD
from .turns import counting

_BETWEEN = "Between two steps."
_NEVER = ("-c", 'approval_policy="never"')
_ASKING = ("-c", 'approval_policy="on-request"', "--sandbox", "read-only")
_UNTRUSTED_PROJECT = '[projects."${WORKSPACE}"]\ntrust_level = "untrusted"\n'
_TOOLS = ("mcp", "permissions", "question", "patch")
_HEADING = re.compile(r"^(model|provider|approval|sandbox): .*", re.MULTILINE)


class ExecTurns:
    def __init__(self, recorder: Recorder, file: str) -> None:
        self._recorder, self._file = recorder, file
        self._samples = Samples()

    def run(self, steps: Sequence[Step], *options: str) -> list[list[Any]]:
        """The frames before the first step, those of each step, and those after the last."""
        self._recorder.script(
            {"reel": [part for step in steps for part in (Say(_BETWEEN), step)] + [Say(_BETWEEN)]}
        )
        return self._split(*options)

    def fail(self, step: Fail, *options: str) -> list[Any]:
        """All the frames of a turn that fails at once."""
        self._recorder.script({"reel": [step]})
        return self._split(*options)[0]

    def _split(self, *options: str) -> list[list[Any]]:
        as_json = ["--json"] * (self._file == "exec")
        output = self._recorder.run("exec", *as_json, *options, "-", stdin=prompt_for("reel"))
        if not as_json:
            text = "".join(f"{line}\n" for line in output.stderr)
            return [[part.removesuffix("\n")] if part else [] for part in text.split(f"codex\n{_BETWEEN}\n")]
        parts: list[list[Any]] = [[]]
        for line in output.stdout:
            if _BETWEEN in line:
                parts.append([])
            else:
                parts[-1].append(json.loads(line))
        if not parts[0]:
            raise KitError(f"`codex exec` ran no turn: {' '.join(output.stderr[-1:])}")
        return parts

    def record(self, steps: dict[str, Step | None], *options: str) -> list[list[Any]]:
        """Keep a template of each step. None is the sample tool step for that name."""
        chosen = {name: step or self._samples.step(name) for name, step in steps.items()}
        parts = self.run(list(chosen.values()), *options)
        cwd = str(self._recorder.stage.workspace)
        for (name, step), frames in zip(chosen.items(), parts[1:-1], strict=False):
            values = values_of(step, cwd) | {"PHASE": "commentary"}
            if isinstance(step, Patch):
                values["DIFF"] = turn_diff({values["FILE"]: step.text}, cwd)
            self.keep(name, [counting(frame) for frame in frames] if name == "cut" else frames, **values)
            if name == "patch.run":
                self.keep("completed", parts[-1], DIFF=values["DIFF"])
                self.keep("completed.answered", parts[-1], DIFF=values["DIFF"])
        return parts

    def keep(self, name: str, frames: list[Any], **values: Any) -> None:
        self._recorder.keep(self._file, name, frames, **values)
        templates = self._recorder.templates[self._file]
        templates[name] = [part for frame in templates[name] for part in _diff_apart(frame)]


def _diff_apart(frame: Any) -> list[Any]:
    """A diff is a frame of its own, so that a turn without one loses nothing else."""
    if not isinstance(frame, str) or slot("DIFF") not in frame:
        return [frame]
    return list(filter(None, re.split(rf"\n?({slot('DIFF')})\n?", frame)))


def as_json(recorder: Recorder) -> None:
    turns = ExecTurns(recorder, "exec")
    head = _record_steps(recorder, turns)
    turns.keep("thread", head[:1], THREAD=head[0]["thread_id"])
    turns.keep("open", head[-1:])
    for step, frames in _failures(turns):
        start = [frame["type"] for frame in frames].index("turn.started")
        turns.keep(f"fail.{step.cause}", frames[start + 1 :], **values_of(step, ""))
        turns.keep("unknown-model", [frame for frame in frames[:start] if MODEL in str(frame)], MODEL=MODEL)


def as_text(recorder: Recorder) -> None:
    turns = ExecTurns(recorder, "exec-text")
    (head,) = _record_steps(recorder, turns)
    heading = _HEADING.sub(lambda found: f"{found[1]}: {slot(found[1].upper())}", head)
    turns.keep("thread", [heading], PROMPT=prompt_for("reel"), THREAD=UUID.findall(head)[-1])
    turns.keep("open", [])
    for step, (text,) in _failures(turns):
        lines = text.partition(prompt_for("reel") + "\n")[2].split("\n")
        turns.keep(f"fail.{step.cause}", [line for line in lines if MODEL not in line], **values_of(step, ""))
        turns.keep("unknown-model", [line for line in lines if MODEL in line], MODEL=MODEL)


def _record_steps(recorder: Recorder, turns: ExecTurns) -> list[Any]:
    """Returns the frames with which a turn starts."""
    recorder.configure(f"{SERVER_TABLE}required = true\n{APPROVED}")
    said: dict[str, Step | None] = {
        "say": Say(TEXT),
        "say.phased": Say(TEXT, "commentary"),
        "think": Think(TEXT),
    }
    run = dict.fromkeys(("shell.run", "shell.run.failing", "mcp.run", "patch.run"))
    turns.record(said | {"cut": CutStream()} | run, *_NEVER, "--sandbox", "danger-full-access")
    recorder.configure(f"{SERVER_TABLE}required = true\n")
    turns.record({f"{kind}.ask": None for kind in ("escalate", *_TOOLS)}, *_ASKING)
    reviewed = dict.fromkeys(("escalate.review", "escalate.review.failing", "mcp.review", "patch.review"))
    turns.record(reviewed, *_ASKING, "-c", 'approvals_reviewer="auto_review"')
    refused = {"shell.refuse": Samples().step("escalate")} | {f"{kind}.refuse": None for kind in _TOOLS}
    head = turns.record(dict(refused), *_NEVER, "--sandbox", "read-only")[0]
    recorder.configure(_UNTRUSTED_PROJECT)
    turns.record({"shell.ask": None}, "--sandbox", "danger-full-access")
    for unseen in ("call-end", "overflowed"):
        turns.keep(unseen, [])
    return head


def _failures(turns: ExecTurns) -> list[tuple[Fail, list[Any]]]:
    steps = [Fail(MESSAGE, cause) for cause in CAUSES]
    return [(step, turns.fail(step, *_NEVER, "--model", MODEL)) for step in steps]


def errors(recorder: Recorder) -> None:
    def keep(name: str, output: Output, without: Output | None = None, **values: str) -> None:
        stderr = [line for line in output.stderr if not without or line not in without.stderr]
        recorder.keep("commands", f"exec.{name}", asdict(output) | {"stdout": [], "stderr": stderr}, **values)

    quiet = ("exec", "--json", *_NEVER)
    keep("more-on-stdin", usual := recorder.run(*quiet, prompt_for("first"), stdin="More."))
    keep("nobody-to-ask", recorder.run("exec", "--json", *_ASKING, prompt_for("second")), without=usual)
    recorder.configure(_UNTRUSTED_PROJECT)
    keep("nobody-to-ask.untrusted", recorder.run("exec", "--json", prompt_for("untrusted")), without=usual)
    recorder.configure("")
    recorder.stage.plant([Plant(".codex/config.toml", 'model_verbosity = "low"\n')])
    keep("project-ignored", recorder.run(*quiet, prompt_for("project")), without=usual)
    recorder.stage.plant([Plant(".codex/config.toml")])
    (recorder.stage.workspace / ".codex").rmdir()
    keep("prompt-on-stdin", usual := recorder.run(*quiet, stdin=prompt_for("third")))
    keep("no-prompt", recorder.run(*quiet), without=usual)
    keep(
        "no-schema-file",
        recorder.run(*quiet, "--output-schema", "sample.json", "-", stdin="?"),
        FILE="sample.json",
    )
    keep("no-rollout", recorder.run(*quiet, "resume", UNKNOWN_THREAD, "Go on."), THREAD=UNKNOWN_THREAD)
    recorder.run(*quiet, "resume", "--last", "Go on.")
    for number in SIGNALS:
        recorder.script({"hang": [Say(TEXT), Hang()]})
        process = recorder.launch(*quiet, "resume", "--last", prompt_for("hang"))
        assert process.stdout
        thread = json.loads(process.stdout.readline())["thread_id"]
        next(line for line in process.stdout if TEXT.encode() in line)
        if number == SIGNALS[0] and (rival := recorder.run(*quiet, "resume", thread, "Go on.")).exit:
            keep("other-writer", rival, THREAD=thread)
        process.send_signal(number)
        recorder.templates["commands"][f"exec on signal {number}"] = process.wait(TIMEOUT_S)
