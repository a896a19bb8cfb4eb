"""The turns that are recorded. Their values are unlike anything else in a frame, so each can be found."""

from dataclasses import dataclass, replace
from typing import Literal

from ..._base.values import Json
from ...model.scenario import Plant
from ...steps import CallTool, CutStream, Fail, Hang, Patch, Say, Shell, Step, Think, Usage

Reply = Literal["allow_once", "reject_once", "cancelled", "error"]
REPLIES: tuple[Reply, ...] = ("allow_once", "reject_once", "cancelled", "error")

#: The bridge starts in a mode in which codex asks the client, as a reviewer of its own cannot be mocked.
MODE = "workspace-write"
STRICT_MODE = "read-only"
OPEN_MODE = "agent-full-access"

TOKENS = Usage(input=70_001, cached=20_002, cache_write=3_003, output=504, reasoning=55)
SAY = Say("text-mark")
SHELL = Shell("output-mark", command="./passes")
FAILING_SHELL = Shell("output-mark", exit_code=73, command="./fails")
COMMANDS = [
    Plant(str(step.command), f"#!/bin/sh\nprintf {step.output}\nexit {step.exit_code}\n", mode=0o755)
    for step in (SHELL, FAILING_SHELL)
]
PATCH = Patch("file-mark", "content-mark\n")
CALL = CallTool("servermark", "toolmark", {"arguments": "mark"}, result="output-mark")

#: By the slot that stands for each.
VALUES: Json = {
    "ARGUMENTS": CALL.arguments,
    "COMMAND": SHELL.command,
    "EXIT_CODE": FAILING_SHELL.exit_code,
    "CONTENT": PATCH.text,
    "TEXT": SAY.text,
    "OUTPUT": SHELL.output,
    "SERVER": CALL.server,
    "TOOL": CALL.tool,
    "TOTAL": TOKENS.input + TOKENS.output,
    "FRESH": TOKENS.input - TOKENS.cached - TOKENS.cache_write,
    "CACHED": TOKENS.cached,
    "CACHE_WRITE": TOKENS.cache_write,
    "GENERATED": TOKENS.output,
    "REASONING": TOKENS.reasoning,
}


@dataclass(frozen=True)
class SampleTurn:
    name: str
    step: Step
    mode: str = MODE
    #: How a permission request is answered.
    reply: Reply = "cancelled"

    @property
    def nonce(self) -> str:
        return f"[{self.name}]"

    @property
    def steps(self) -> tuple[Step, ...]:
        if isinstance(self.step, Fail | Hang):
            return (self.step,)
        # Codex refuses to add a file twice.
        step = replace(self.step, path=f"{PATCH.path}-{self.slug}") if self.step == PATCH else self.step
        return (TOKENS, step) if step == SAY else (TOKENS, step, TOKENS, SAY)

    @property
    def slug(self) -> str:
        return self.name.replace(" ", "-")


PLAIN = SampleTurn("say", SAY)
#: The steps about which codex may ask, under the names of their templates.
GUARDED: dict[str, Step] = {
    "command": replace(SHELL, escalate=True),
    "patch": PATCH,
    "tool": CALL,
}


def turns() -> list[SampleTurn]:
    return [
        PLAIN,
        SampleTurn("think", Think(SAY.text)),
        SampleTurn("command", SHELL),
        SampleTurn("failing-command", FAILING_SHELL),
        SampleTurn("patch", PATCH),
        SampleTurn("cut-stream", CutStream()),
        SampleTurn("hang", Hang()),
        *(
            SampleTurn(f"{kind} {reply}", step, STRICT_MODE, reply)
            for kind, step in GUARDED.items()
            for reply in REPLIES
        ),
        SampleTurn(
            "failing-command allow_once", replace(FAILING_SHELL, escalate=True), STRICT_MODE, "allow_once"
        ),
        SampleTurn("tool", CALL, OPEN_MODE),
        SampleTurn("fail request", Fail(SAY.text), STRICT_MODE),
        SampleTurn("fail unauthorized", Fail(SAY.text, "unauthorized"), STRICT_MODE),
        SampleTurn("fail usage-limit", Fail(cause="usage-limit"), STRICT_MODE),
        SampleTurn("fail context-overflow", Fail(cause="context-overflow"), STRICT_MODE),
    ]


def probes(modes: list[str]) -> list[SampleTurn]:
    """Turns that show about which steps the client is asked in each mode."""
    return [SampleTurn(f"{mode} {kind}", step, mode) for mode in modes for kind, step in GUARDED.items()]
