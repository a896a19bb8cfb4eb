"""Steps: what the model does in a turn.

The mock model plays them to real codex, and the fake composes them from its pack's recordings. A turn is a
series of model calls: a call ends with each tool step, with `AwaitSteer`, `FillContext` and `CutStream`, and
with the last step.
"""

import json
from dataclasses import field
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, JsonValue
from pydantic.dataclasses import dataclass

STRICT = ConfigDict(extra="forbid")


@dataclass(frozen=True, config=STRICT)
class Say:
    """An agent message: `text`, `repeat` times over, streamed as deltas that end at the offsets in `cuts`.

    In a turn with an output schema, `structured` makes it JSON that holds the text and does `fit` the schema,
    JSON that is a `misfit`, or leaves it `prose`. A scenario's default is `fit`, and a test's is `prose`.
    """

    text: str
    phase: Literal["commentary", "final_answer"] | None = None
    cuts: tuple[int, ...] = ()
    repeat: int = 1
    kind: Literal["say"] = "say"
    structured: Literal["fit", "misfit", "prose"] | None = None


@dataclass(frozen=True, config=STRICT)
class Think:
    """A reasoning summary."""

    text: str
    kind: Literal["think"] = "think"


@dataclass(frozen=True, config=STRICT)
class Shell:
    """A command that prints `output` and exits. With `escalate` it asks to leave the sandbox.

    Without `command` one is built that really does this. A given `command` is run by real codex and never by
    the fake, which takes `output` and `exit_code` on trust. With `cuts`, the output comes slowly, and
    app-server streams it as deltas that end at these offsets.
    """

    output: str = ""
    exit_code: int = 0
    escalate: bool = False
    command: str | None = None
    kind: Literal["shell"] = "shell"
    cuts: tuple[int, ...] = ()


@dataclass(frozen=True, config=STRICT)
class ShowEnv:
    """The command `env`. Its output is whatever codex lets a command see."""

    kind: Literal["show-env"] = "show-env"


@dataclass(frozen=True, config=STRICT)
class Patch:
    """A patch that adds the file `path`, which is absolute or relative to the thread's folder."""

    path: str
    text: str
    kind: Literal["patch"] = "patch"


@dataclass(frozen=True, config=STRICT)
class CallTool:
    """A call to an MCP tool. A witness server offers every tool of the scenario, and gives `result`."""

    server: str
    tool: str
    arguments: dict[str, JsonValue] = field(default_factory=dict)
    result: str = "done"
    kind: Literal["call-tool"] = "call-tool"


@dataclass(frozen=True, config=STRICT)
class AskPermissions:
    """A request for network access."""

    reason: str = "fetch a dependency"
    kind: Literal["ask-permissions"] = "ask-permissions"


@dataclass(frozen=True, config=STRICT)
class AskUser:
    """A question with two options for the user."""

    question: str = "Which branch should I use?"
    kind: Literal["ask-user"] = "ask-user"


@dataclass(frozen=True, config=STRICT)
class Usage:
    """The tokens of the model call in which it stands; a call without one has these defaults.

    `input` includes `cached` and `cache_write`, and `output` includes `reasoning`.
    """

    input: int = 1000
    cached: int = 400
    cache_write: int = 100
    output: int = 50
    reasoning: int = 10
    kind: Literal["usage"] = "usage"


@dataclass(frozen=True, config=STRICT)
class Pause:
    """The model takes its time."""

    seconds: float
    kind: Literal["pause"] = "pause"


@dataclass(frozen=True, config=STRICT)
class CutStream:
    """The model's stream breaks off. Codex gives a retry notice and goes on with the next step."""

    kind: Literal["cut-stream"] = "cut-stream"


@dataclass(frozen=True, config=STRICT)
class Fail:
    """The turn fails. Codex relays `message` for `request` and `unauthorized`, and words the rest.

    `retry_at` is when a `usage-limit` ends, in Unix seconds.
    """

    message: str = "The model refused the request."
    cause: Literal["request", "unauthorized", "usage-limit", "context-overflow"] = "request"
    kind: Literal["fail"] = "fail"
    retry_at: int | None = None


@dataclass(frozen=True, config=STRICT)
class Hang:
    """The model goes silent until the turn is interrupted."""

    kind: Literal["hang"] = "hang"


@dataclass(frozen=True, config=STRICT)
class AwaitSteer:
    """The model works until the harness steers the turn, or for `seconds`."""

    seconds: float = 3.0
    kind: Literal["await-steer"] = "await-steer"


@dataclass(frozen=True, config=STRICT)
class FillContext:
    """The call's input is `tokens`. If that fills the context window, codex compacts before the next step."""

    tokens: int = 250_000
    kind: Literal["fill-context"] = "fill-context"


@dataclass(frozen=True, config=STRICT)
class CallDynamicTool:
    """A call to one of the `dynamicTools` of `thread/start`. Without that tool the harness sees nothing."""

    tool: str
    arguments: dict[str, JsonValue] = field(default_factory=dict)
    kind: Literal["call-dynamic-tool"] = "call-dynamic-tool"


@dataclass(frozen=True, config=STRICT)
class Plan:
    """An update of the model's plan, of whose `steps` the first few are `done` and the next in progress."""

    steps: tuple[str, ...]
    done: Annotated[int, Field(ge=0)] = 0
    explanation: str | None = None
    kind: Literal["plan"] = "plan"


@dataclass(frozen=True, config=STRICT)
class RateLimits:
    """How full the account's windows of five hours and of a week are, from this model call to the turn's end.

    Times are in Unix seconds. Only app-server reports them.
    """

    used_percent: int
    resets_at: int
    weekly_used_percent: int
    weekly_resets_at: int
    kind: Literal["rate-limits"] = "rate-limits"


@dataclass(frozen=True, config=STRICT)
class Finding:
    """One comment of a `review`, on the first to the last of `lines`."""

    title: str
    body: str
    path: str = "/workspace/main.py"
    lines: tuple[int, int] = (1, 1)


def review(explanation: str, *findings: Finding) -> Say:
    """The message with which a model ends a review. Codex lays it out as text."""
    listed = [
        {
            "title": each.title,
            "body": each.body,
            "confidence_score": 1.0,
            "priority": 1,
            "code_location": {
                "absolute_file_path": each.path,
                "line_range": {"start": each.lines[0], "end": each.lines[1]},
            },
        }
        for each in findings
    ]
    verdict = "patch is incorrect" if findings else "patch is correct"
    overall = {"correctness": verdict, "explanation": explanation, "confidence_score": 1.0}
    return Say(json.dumps({"findings": listed} | {f"overall_{key}": value for key, value in overall.items()}))


_ChildStep = Annotated[
    Say | Think | Shell | Patch | Usage | Pause | CutStream | Fail | Hang, Field(discriminator="kind")
]


@dataclass(frozen=True, config=STRICT)
class Subagent:
    """The model starts a subagent, whose turn is `steps`, and in a second call waits for it.

    If the model has no subagents, the two calls show nothing.
    """

    steps: tuple[_ChildStep, ...]
    task: str = "Count the gulls."
    kind: Literal["subagent"] = "subagent"


Step = Annotated[
    Say
    | Think
    | Shell
    | ShowEnv
    | Patch
    | CallTool
    | AskPermissions
    | AskUser
    | Usage
    | Pause
    | CutStream
    | Fail
    | Hang
    | AwaitSteer
    | FillContext
    | CallDynamicTool
    | Subagent
    | Plan
    | RateLimits,
    Field(discriminator="kind"),
]
