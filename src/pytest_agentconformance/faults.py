"""Wire faults: synthetic changes to what a stand-in sends. The fake and the proxy apply them alike.

A fault fires `on` an event, never after a sleep:

- `launch`: app-server, exec or the ACP agent has started, and has read and written nothing
- `turn`, `message`, `usage`, `terminal`: the case's turn starts, completes an agent message, reports usage,
  ends. These hold on every transport
- `request`: any server request
- an outgoing method or exec event type, such as `item/completed` or `turn.failed`
- `reply:METHOD`: the reply to the harness's request. That to `review/start` is a `reply:turn/start` too
- `got:METHOD`: the harness's request or notification arrives; `got:reply`: it answers a server request

On a socket a line is a message, and a fault's own go to the connection of its event.

Frames of side turns, and frames that a fault inserted, fire nothing. In a fault's strings `${THREAD}` and
`${TURN}` are the ids of the case's turn, `${ITEM}` is that of its latest item on app-server, and
`${CODEX_HOME_IN_USE}` is the home that codex was launched with.
Each firing is journalled under the fault's `name`, by default its kind, for `Evidence.require_fault`.
"""

from dataclasses import KW_ONLY, field
from typing import Annotated, Literal

from pydantic import Field, JsonValue
from pydantic.dataclasses import dataclass

from ._base.vocabulary import Transport
from .steps import STRICT, Step


@dataclass(frozen=True, config=STRICT)
class _Fault:
    _: KW_ONLY
    name: str | None = None
    #: Fire on this transport only.
    transport: Transport | None = None


@dataclass(frozen=True, config=STRICT)
class _Triggered(_Fault):
    on: str
    _: KW_ONLY
    #: Which occurrence in a launch fires it; 0 is every one.
    nth: int = 1
    #: Act ahead of the event's own frame, not after it.
    before: bool = False
    #: Count only what codex sends in this one of the act's turns, from 0.
    turn: int | None = None
    #: Fire in one launch only: the first that comes to it.
    once: bool = False


@dataclass(frozen=True, config=STRICT)
class Drop(_Triggered):
    """The frame is not sent."""

    kind: Literal["drop"] = "drop"


@dataclass(frozen=True, config=STRICT)
class Mute(_Triggered):
    """Nothing more is sent, and the stand-in stays up."""

    kind: Literal["mute"] = "mute"


@dataclass(frozen=True, config=STRICT)
class Wedge(_Triggered):
    """Nothing more is sent or read from stdin, and no signal but SIGKILL ends the stand-in."""

    kind: Literal["wedge"] = "wedge"


@dataclass(frozen=True, config=STRICT)
class Truncate(_Triggered):
    """The last `lose` bytes of the frame's write, newline included, are not sent. An exit should follow."""

    lose: Annotated[int, Field(ge=1)] = 1
    kind: Literal["truncate"] = "truncate"


@dataclass(frozen=True, config=STRICT)
class Edit(_Triggered):
    """The frame is changed at JSON pointers. The values of `add` go into a list, ahead of the one named."""

    put: dict[str, JsonValue] = field(default_factory=dict)
    remove: tuple[str, ...] = ()
    kind: Literal["edit"] = "edit"
    add: dict[str, tuple[JsonValue, ...]] = field(default_factory=dict)


@dataclass(frozen=True, config=STRICT)
class Insert(_Triggered):
    """More lines are sent: an object as JSON, a string as it is."""

    lines: tuple[dict[str, JsonValue] | str, ...] = ()
    kind: Literal["insert"] = "insert"


@dataclass(frozen=True, config=STRICT)
class Play(_Triggered):
    """The pack's frames for `steps` are sent, with no approval and whatever is configured.

    With `child` they are a whole turn, usage and terminal event included, of a new child thread. Without it
    they are items of the case's turn.
    """

    steps: tuple[Step, ...] = ()
    child: bool = False
    kind: Literal["play"] = "play"


@dataclass(frozen=True, config=STRICT)
class Repeat(_Triggered):
    """The frame is sent twice."""

    kind: Literal["repeat"] = "repeat"


@dataclass(frozen=True, config=STRICT)
class Postpone(_Triggered):
    """The frame is sent after the event `until`, and others overtake it."""

    until: str = "terminal"
    kind: Literal["postpone"] = "postpone"


@dataclass(frozen=True, config=STRICT)
class Merge(_Triggered):
    """The frame and all up to the event `until` are sent in one write."""

    until: str = "terminal"
    kind: Literal["merge"] = "merge"


@dataclass(frozen=True, config=STRICT)
class Wait(_Triggered):
    """Output stops for `seconds`, or until the incoming event `until` if that comes first.

    With `after_rest` the time counts from when the harness has read all output and has nothing left to do.
    """

    seconds: float = 1.0
    until: str | None = None
    after_rest: bool = False
    kind: Literal["wait"] = "wait"


@dataclass(frozen=True, config=STRICT)
class Chunk(_Fault):
    """Output is cut into writes of `sizes` bytes in rotation, or with none inside multi-byte characters.

    The reader gets the time to take each write by itself.
    """

    sizes: tuple[int, ...] = ()
    kind: Literal["chunk"] = "chunk"


@dataclass(frozen=True, config=STRICT)
class Stderr(_Triggered):
    """Each of `writes` goes to stderr as a write of its own, the first `repeat` times over.

    With `split` they are also cut inside every multi-byte character. With `latin_1` they are in that
    encoding, and so no UTF-8 unless they are ASCII.
    """

    writes: tuple[str, ...] = ()
    repeat: int = 1
    split: bool = False
    latin_1: bool = False
    kind: Literal["stderr"] = "stderr"


@dataclass(frozen=True, config=STRICT)
class Exit(_Triggered):
    """The stand-in exits with `code`; a negative code is death by that signal."""

    code: int = 0
    kind: Literal["exit"] = "exit"


@dataclass(frozen=True, config=STRICT)
class Disconnect(_Triggered):
    """The event's socket connection ends with no closing handshake. Codex lives on, and so does its turn.

    It does not fire on stdio.
    """

    kind: Literal["disconnect"] = "disconnect"


@dataclass(frozen=True, config=STRICT)
class Linger(_Fault):
    """The stand-in stays up where it would exit by itself. With `grandchild` it exits, and a process that it
    started stays, and keeps stdout and stderr open if it `holds_output`."""

    grandchild: bool = False
    holds_output: bool = True
    kind: Literal["linger"] = "linger"


@dataclass(frozen=True, config=STRICT)
class Outrun(_Fault):
    """The stand-in is gone before its parent can read its last write, as on a busy machine.

    That is what a `Merge` holds to the end, or the frame on which an `Exit` fires. The parent is stopped for
    that moment. Output of more than 8 KiB, on a socket or on a terminal is written as usual.
    """

    kind: Literal["outrun"] = "outrun"


@dataclass(frozen=True, config=STRICT)
class Launcher(_Fault):
    """The stand-in is a launcher with codex as its child, as under npm: it forwards SIGINT, SIGTERM and
    SIGHUP, and SIGKILL leaves the child running."""

    kind: Literal["launcher"] = "launcher"


@dataclass(frozen=True, config=STRICT)
class Answer(_Fault):
    """Codex does not see requests for `method`. They get `result` or `error`, or with neither no reply."""

    method: str
    result: JsonValue = None
    error: dict[str, JsonValue] | None = None
    #: Which request is caught; 0 is every one.
    nth: int = 0
    #: Catch it in one launch only: the first that comes to it.
    once: bool = False
    kind: Literal["answer"] = "answer"


@dataclass(frozen=True, config=STRICT)
class Ask(_Triggered):
    """A server request is sent, and codex does not see the reply.

    With `wait`, output stops until the reply comes, or with `all` until every such request has had one. An
    `id` of `${PENDING}` is that of the harness's latest request. With `where_codex_asks` it fires only if the
    turn's settings let codex ask about that kind.
    """

    method: str = ""
    params: dict[str, JsonValue] = field(default_factory=dict)
    id: int | str = 9000
    wait: bool | Literal["all"] = True
    where_codex_asks: Literal["command", "patch", "permissions", "tool"] | None = None
    kind: Literal["ask"] = "ask"


@dataclass(frozen=True, config=STRICT)
class WriteFile(_Triggered):
    """Codex, or a command of its turn, writes a file on the stage."""

    path: str = ""
    text: str = ""
    kind: Literal["write-file"] = "write-file"


@dataclass(frozen=True, config=STRICT)
class Banner(_Fault):
    """`--version` prints `text`, in which `${VERSION}` is the release."""

    text: str
    kind: Literal["banner"] = "banner"


@dataclass(frozen=True, config=STRICT)
class Cancel(_Triggered):
    """The kit sends SIGINT to the harness. Codex's frames stay as they are, so this is no synthetic fault.

    Another `signal` is no cancel but an end from outside, and goes to the harness's whole process group.
    """

    signal: Literal["SIGINT", "SIGTERM", "SIGKILL"] = "SIGINT"
    kind: Literal["cancel"] = "cancel"


Fault = Annotated[
    Drop
    | Mute
    | Wedge
    | Truncate
    | Edit
    | Insert
    | Play
    | Repeat
    | Postpone
    | Merge
    | Wait
    | Chunk
    | Stderr
    | Exit
    | Disconnect
    | Linger
    | Outrun
    | Launcher
    | Answer
    | Ask
    | WriteFile
    | Banner
    | Cancel,
    Field(discriminator="kind"),
]
