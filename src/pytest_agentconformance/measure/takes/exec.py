"""Takes of `codex exec`. A launch is slow, so one turn holds many steps, with a message between each two."""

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
from .client import PATIENCE_S, prompt_for
from .marking import slot
from .protocol import SIGNALS
from .samples import APPROVED, CAUSES, MESSAGE, MODEL, SERVER_TABLE, TEXT, Samples, values_of
from .studio import Output, Studio
from .threads import UNKNOWN_THREAD
from .turns import counting

_BETWEEN = "Between two steps."
_NEVER = ("-c", 'approval_policy="never"')
_ASKING = ("-c", 'approval_policy="on-request"', "--sandbox", "read-only")
_UNTRUSTED_PROJECT = '[projects."${WORKSPACE}"]\ntrust_level = "untrusted"\n'
_TOOLS = ("mcp", "permissions", "question", "patch")
_HEADING = re.compile(r"^(model|provider|approval|sandbox): .*", re.MULTILINE)


class _Reels:
    def __init__(self, studio: Studio, file: str) -> None:
        self._studio, self._file = studio, file
        self._samples = Samples()

    def run(self, steps: Sequence[Step], *options: str) -> list[list[Any]]:
        """The frames before the first step, those of each step, and those after the last."""
        self._studio.script(
            {"reel": [part for step in steps for part in (Say(_BETWEEN), step)] + [Say(_BETWEEN)]}
        )
        return self._split(*options)

    def fail(self, step: Fail, *options: str) -> list[Any]:
        """All the frames of a turn that fails at once."""
        self._studio.script({"reel": [step]})
        return self._split(*options)[0]

    def _split(self, *options: str) -> list[list[Any]]:
        as_json = ["--json"] * (self._file == "exec")
        output = self._studio.run("exec", *as_json, *options, "-", stdin=prompt_for("reel"))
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
        """Keep a clip of each step. None is the sample tool step for that name."""
        chosen = {name: step or self._samples.step(name) for name, step in steps.items()}
        parts = self.run(list(chosen.values()), *options)
        cwd = str(self._studio.stage.workspace)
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
        self._studio.keep(self._file, name, frames, **values)
        clips = self._studio.clips[self._file]
        clips[name] = [part for frame in clips[name] for part in _diff_apart(frame)]


def _diff_apart(frame: Any) -> list[Any]:
    """A diff is a frame of its own, so that a turn without one loses nothing else."""
    if not isinstance(frame, str) or slot("DIFF") not in frame:
        return [frame]
    return list(filter(None, re.split(rf"\n?({slot('DIFF')})\n?", frame)))


def as_json(studio: Studio) -> None:
    reels = _Reels(studio, "exec")
    head = _record_steps(studio, reels)
    reels.keep("thread", head[:1], THREAD=head[0]["thread_id"])
    reels.keep("open", head[-1:])
    for step, frames in _failures(reels):
        start = [frame["type"] for frame in frames].index("turn.started")
        reels.keep(f"fail.{step.cause}", frames[start + 1 :], **values_of(step, ""))
        reels.keep("unknown-model", [frame for frame in frames[:start] if MODEL in str(frame)], MODEL=MODEL)


def as_text(studio: Studio) -> None:
    reels = _Reels(studio, "exec-text")
    (head,) = _record_steps(studio, reels)
    heading = _HEADING.sub(lambda found: f"{found[1]}: {slot(found[1].upper())}", head)
    reels.keep("thread", [heading], PROMPT=prompt_for("reel"), THREAD=UUID.findall(head)[-1])
    reels.keep("open", [])
    for step, (text,) in _failures(reels):
        lines = text.partition(prompt_for("reel") + "\n")[2].split("\n")
        reels.keep(f"fail.{step.cause}", [line for line in lines if MODEL not in line], **values_of(step, ""))
        reels.keep("unknown-model", [line for line in lines if MODEL in line], MODEL=MODEL)


def _record_steps(studio: Studio, reels: _Reels) -> list[Any]:
    """Returns the frames with which a turn starts."""
    studio.configure(f"{SERVER_TABLE}required = true\n{APPROVED}")
    said: dict[str, Step | None] = {
        "say": Say(TEXT),
        "say.phased": Say(TEXT, "commentary"),
        "think": Think(TEXT),
    }
    run = dict.fromkeys(("shell.run", "shell.run.failing", "mcp.run", "patch.run"))
    reels.record(said | {"cut": CutStream()} | run, *_NEVER, "--sandbox", "danger-full-access")
    studio.configure(f"{SERVER_TABLE}required = true\n")
    reels.record({f"{kind}.ask": None for kind in ("escalate", *_TOOLS)}, *_ASKING)
    reviewed = dict.fromkeys(("escalate.review", "escalate.review.failing", "mcp.review", "patch.review"))
    reels.record(reviewed, *_ASKING, "-c", 'approvals_reviewer="auto_review"')
    refused = {"shell.refuse": Samples().step("escalate")} | {f"{kind}.refuse": None for kind in _TOOLS}
    head = reels.record(dict(refused), *_NEVER, "--sandbox", "read-only")[0]
    studio.configure(_UNTRUSTED_PROJECT)
    reels.record({"shell.ask": None}, "--sandbox", "danger-full-access")
    for unseen in ("call-end", "overflowed"):
        reels.keep(unseen, [])
    return head


def _failures(reels: _Reels) -> list[tuple[Fail, list[Any]]]:
    steps = [Fail(MESSAGE, cause) for cause in CAUSES]
    return [(step, reels.fail(step, *_NEVER, "--model", MODEL)) for step in steps]


def errors(studio: Studio) -> None:
    def keep(name: str, output: Output, without: Output | None = None, **values: str) -> None:
        stderr = [line for line in output.stderr if not without or line not in without.stderr]
        studio.keep("commands", f"exec.{name}", asdict(output) | {"stdout": [], "stderr": stderr}, **values)

    quiet = ("exec", "--json", *_NEVER)
    keep("more-on-stdin", usual := studio.run(*quiet, prompt_for("first"), stdin="More."))
    keep("nobody-to-ask", studio.run("exec", "--json", *_ASKING, prompt_for("second")), without=usual)
    studio.configure(_UNTRUSTED_PROJECT)
    keep("nobody-to-ask.untrusted", studio.run("exec", "--json", prompt_for("untrusted")), without=usual)
    studio.configure("")
    studio.stage.plant([Plant(".codex/config.toml", 'model_verbosity = "low"\n')])
    keep("project-ignored", studio.run(*quiet, prompt_for("project")), without=usual)
    studio.stage.plant([Plant(".codex/config.toml")])
    (studio.stage.workspace / ".codex").rmdir()
    keep("prompt-on-stdin", usual := studio.run(*quiet, stdin=prompt_for("third")))
    keep("no-prompt", studio.run(*quiet), without=usual)
    keep(
        "no-schema-file",
        studio.run(*quiet, "--output-schema", "sample.json", "-", stdin="?"),
        FILE="sample.json",
    )
    keep("no-rollout", studio.run(*quiet, "resume", UNKNOWN_THREAD, "Go on."), THREAD=UNKNOWN_THREAD)
    studio.run(*quiet, "resume", "--last", "Go on.")
    for number in SIGNALS:
        studio.script({"hang": [Say(TEXT), Hang()]})
        process = studio.launch(*quiet, "resume", "--last", prompt_for("hang"))
        assert process.stdout
        thread = json.loads(process.stdout.readline())["thread_id"]
        next(line for line in process.stdout if TEXT.encode() in line)
        if number == SIGNALS[0] and (rival := studio.run(*quiet, "resume", thread, "Go on.")).exit:
            keep("other-writer", rival, THREAD=thread)
        process.send_signal(number)
        studio.clips["commands"][f"exec on signal {number}"] = process.wait(PATIENCE_S)
