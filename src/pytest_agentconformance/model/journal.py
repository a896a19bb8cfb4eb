"""The records of a journal or a recording: one JSON object a line, told apart by `kind`.

A stand-in writes one journal per launch, with a `header` first. A recording is journals, scrubbed and joined.
`at` is in seconds, on the monotonic clock in a journal and from the first launch in a recording.
"""

import json
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue, TypeAdapter

from .._base.vocabulary import Transport

FORMAT = 1

#: What a frame can be to its turn: the start, a whole agent message, usage, a server request, or the end.
TurnEvent = Literal["turn", "message", "usage", "request", "terminal"]


class Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class Header(Value):
    kind: Literal["header"] = "header"
    format: int = FORMAT
    codex: str
    stand_in: Literal["fake", "real"]
    scenario: str = ""
    synthetic: bool = False


class Event(Value):
    at: float = 0.0
    #: Which launch wrote it, counted from 0. The reader fills it in for a journal.
    launch: int = 0


class Launch(Event):
    kind: Literal["launch"] = "launch"
    pid: int = 0
    #: The arguments after `codex`, as the harness gave them.
    argv: tuple[str, ...]
    env: dict[str, str] = {}
    cwd: str = ""
    #: `exec`, `exec resume`, `app-server`, `login status`, `version`, `acp`…; empty if not even that parsed.
    command: str = ""
    #: Set if the launch is, or was meant to be, one that runs turns.
    transport: Transport | None = None
    codex_home: str = ""
    #: The permission bits of that home's auth.json at the launch. The home may be gone by the end of the run.
    auth_mode: int | None = None
    #: Which of `AGENTS.md` and `rules/default.rules` that home had at the launch.
    home_files: tuple[str, ...] = ()


class Frame(Event):
    """One line as it crossed the wire, without its newline. `in` is towards codex, and `err` is its stderr.

    Under exec, `in` is all of stdin. Bytes that are not UTF-8 are kept as surrogate escapes.
    """

    kind: Literal["frame"] = "frame"
    direction: Literal["in", "out", "err"]
    text: str
    #: The name of the fault that made or changed it.
    fault: str | None = None
    #: Which of its launch's connections carried it: 0 is stdio, and sockets count from 1.
    connection: int = 0
    #: What it means as the harness got it, after any fault. Only frames from codex have events.
    events: tuple[TurnEvent, ...] = ()
    #: Which of the act's turns it belongs to; None for a side turn, a child thread, or no turn at all.
    turn: int | None = None
    #: Of a `terminal` frame: `completed`, `failed`, or the protocol's own word, such as `interrupted`.
    status: str | None = None

    @cached_property
    def data(self) -> dict[str, Any]:
        """The frame's JSON object; empty if it is anything else."""
        try:
            value = json.loads(self.text) if self.direction != "err" else None
        except (ValueError, RecursionError):
            return {}
        return value if isinstance(value, dict) else {}

    @property
    def event(self) -> str:
        """The method or exec event type; empty for a reply."""
        return str(self.data.get("method") or self.data.get("type") or "")

    @property
    def params(self) -> dict[str, Any]:
        params = self.data.get("params")
        return params if isinstance(params, dict) else {}

    @property
    def is_request(self) -> bool:
        return "method" in self.data and "id" in self.data

    @property
    def is_reply(self) -> bool:
        return "id" in self.data and not self.event


class Settings(Value):
    """What is in effect for a turn. The proxy takes what real codex shows, and computes the rest."""

    model: str = ""
    #: The reasoning effort; None for the model's own default.
    effort: str | None = None
    provider: str = ""
    #: The base URL that the harness chose, before the proxy's redirect; None for the built-in one.
    base_url: str | None = None
    #: The bearer token that the model's provider is sent.
    credential: str | None = None
    cwd: str = ""
    sandbox: str = "read-only"
    writable_roots: tuple[str, ...] = ()
    network: bool = False
    temp_writable: bool = False
    #: `untrusted`, `on-request`, `never` or `granular`.
    approval: str = ""
    reviewer: str = "user"
    #: Of `shell` and `subagents`: what the model is offered.
    tools: tuple[str, ...] = ()
    #: The features that are on, before the proxy turns any off.
    features: tuple[str, ...] = ()
    #: The project config files whose layers apply.
    project_layers: tuple[str, ...] = ()
    #: The rc files and hooks whose code codex runs outside the sandbox.
    startup_code: tuple[str, ...] = ()
    #: What the layers of the config give for each dotted key of the harness's `own_config`.
    config: dict[str, JsonValue] = {}


class ThreadOpened(Event):
    kind: Literal["thread"] = "thread"
    id: str
    how: Literal["start", "resume", "fork"] = "start"
    ephemeral: bool = False


class TurnStarted(Event):
    kind: Literal["turn"] = "turn"
    #: Which of the act's turns it is; None for a side turn.
    index: int | None
    thread: str
    id: str = ""
    prompt: str = ""
    #: The base and developer instructions that the harness supplied.
    instructions: str = ""
    images: tuple[str, ...] = ()
    #: The JSON schema that the answer is to fit.
    output_schema: JsonValue = None
    #: Whether it is a review, of which codex shows no usage and no message but its own last.
    is_review: bool = False
    settings: Settings = Settings()


class ServerStarted(Event):
    """An MCP server started, or under the fake would have. The proxy sees witness servers only."""

    kind: Literal["server"] = "server"
    #: A witness's first argument; for any other server, its name.
    label: str
    #: The arguments after the label.
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}


class FaultFired(Event):
    kind: Literal["fault"] = "fault"
    name: str


class Rejected(Event):
    """Codex refused a command line, a config or a request, or silently ignored a `-c`."""

    kind: Literal["rejected"] = "rejected"
    what: Literal["argv", "config", "request", "start", "override"]
    message: str


class Gap(Event):
    """The harness used something that real codex has and the stand-in cannot play."""

    kind: Literal["gap"] = "gap"
    message: str


class Assumption(Event):
    """The fake made up what few harnesses depend on. It counts as a gap only if the ordinary turn fails."""

    kind: Literal["assumption"] = "assumption"
    message: str


class Wrote(Event):
    """The fake, or a fault, wrote a file as codex would."""

    kind: Literal["wrote"] = "wrote"
    path: str


class Ended(Event):
    """The stand-in saw EOF on stdin or a signal, or exited. A negative exit code is death by that signal."""

    kind: Literal["eof", "signal", "exit"]
    code: int = 0


AnyEvent = (
    Launch
    | Frame
    | ThreadOpened
    | TurnStarted
    | ServerStarted
    | FaultFired
    | Rejected
    | Gap
    | Assumption
    | Wrote
    | Ended
)
Record = Header | AnyEvent
RECORD: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="kind")])

E = TypeVar("E", bound=Event)


def only(kind: type[E], events: Iterable[object]) -> list[E]:
    return [event for event in events if isinstance(event, kind)]
