"""Evidence: everything that one process of a harness was seen to do. It is all that a judge gets."""

from collections.abc import Callable
from typing import Any

from pydantic import Field

from .._base.vocabulary import Outcome, Profile, Transport
from .declared import Declared
from .findings import NotExercised
from .journal import (
    AnyEvent,
    E,
    FaultFired,
    Frame,
    Launch,
    ServerStarted,
    ThreadOpened,
    TurnStarted,
    Value,
    only,
)
from .pack import Pack, find_pack
from .result import Result
from .service import ServiceRun


class StageFile(Value):
    """A file on the stage that is new or changed since the plants were laid."""

    path: str
    mode: int
    content: bytes
    by_codex: bool = False
    #: Whether a folder above it, short of the stage itself, keeps other users out.
    shielded: bool = False


class Evidence(Value):
    scenario: str
    profile: Profile
    #: With the parts of each capability, and the bare name of each part.
    supports: frozenset[str]
    declared: Declared = Declared()
    #: The folder of the release's pack.
    pack_path: str
    #: The harness's command with its placeholders still in it.
    command: tuple[str, ...]
    #: What each `${NAME}` of the scenario stood for.
    places: dict[str, str]
    case: dict[str, Any]
    #: The variables of the config's `env` and `pass_env` whose names say that they are secrets.
    own_secrets: dict[str, str] = Field(default={}, repr=False)
    #: The folder in which the harness was started.
    start_folder: str = ""
    #: The journals of all launches, in order of time.
    events: tuple[AnyEvent, ...] = ()
    files: tuple[StageFile, ...] = ()
    #: The files that were on the stage when the harness started, and are gone at its end.
    removed: tuple[str, ...] = ()
    #: The text of `${CODEX_HOME}/config.toml` before and after; None where there was none.
    user_config_before: str | None = None
    user_config_after: str | None = None
    #: The TOML files that the act planted, by path.
    planted_config: dict[str, str] = {}
    stdout: str = ""
    stderr: str = ""
    #: In a `timed` act: each piece of stdout or stderr, after the time at which it came.
    writes: tuple[tuple[float, str], ...] = ()
    #: None if the kit had to end the harness.
    exit_code: int | None = None
    result: Result | None = None
    #: What is wrong with the result file. No judge sees such a run.
    result_error: str | None = None
    #: Why the kit ended it: it stalled, ran past the wall-clock cap, or flooded its output.
    stopped: str | None = None
    #: The command lines of processes that outlived the harness.
    orphans: tuple[str, ...] = ()
    #: Whether a wedged codex was still there when the result file had been written and all was idle.
    outlived_result: bool = False
    #: Of a long-lived harness. The output, the exit code and the result are then its last request's, and
    #: `stderr` begins with all that the service printed.
    service: ServiceRun | None = None
    started_at: float = 0.0
    ended_at: float = 0.0
    cancelled_at: float | None = None
    #: The acts that ran before this one on the same stage.
    earlier: "tuple[Evidence, ...]" = ()
    #: The same harness on an ordinary turn, which shows what it reports at all. None in that run itself.
    calibration: "Evidence | None" = None

    @property
    def pack(self) -> Pack:
        return find_pack(self.pack_path)

    def all(self, kind: type[E]) -> list[E]:
        return only(kind, self.events)

    @property
    def launches(self) -> list[Launch]:
        return self.all(Launch)

    @property
    def frames(self) -> list[Frame]:
        return self.all(Frame)

    @property
    def threads(self) -> list[ThreadOpened]:
        return self.all(ThreadOpened)

    @property
    def turns(self) -> list[TurnStarted]:
        """The case's turns, without side turns."""
        return [turn for turn in self.all(TurnStarted) if turn.index is not None]

    @property
    def servers(self) -> list[ServerStarted]:
        return self.all(ServerStarted)

    @property
    def transport(self) -> Transport | None:
        """The transport that ran the case's turn, or else the last one launched."""
        ran = {turn.launch for turn in self.turns}
        launches = [launch for launch in self.launches if launch.transport]
        chosen = [launch for launch in launches if launch.launch in ran] or launches
        return chosen[-1].transport if chosen else None

    @property
    def outcome(self) -> Outcome | None:
        """What the harness reported; None if it had to be ended before it reported anything."""
        if self.result:
            return self.result.outcome
        if self.exit_code is None:
            return None
        return Outcome.SUCCESS if self.exit_code == 0 else Outcome.FAILURE

    @property
    def answer(self) -> str | None:
        """Where to look for the answer: the result's `text`, or else its last turn's, or stdout."""
        if not self.result:
            return self.stdout
        if self.result.text is None and self.result.turns:
            return self.result.turns[-1].text
        return self.result.text

    @property
    def reason(self) -> str | None:
        """Where to look for why it failed: the result's `error`, or its output if there is no result file."""
        if self.result:
            return self.result.error
        # Messages quote the end, which should be a service's reply and not its log.
        return self.stderr + self.stdout if self.service else self.stdout + self.stderr

    def sent(self, method: str | None = None) -> list[Frame]:
        """The frames that the harness sent, or those of one method."""
        return [f for f in self.frames if f.direction == "in" and method in (None, f.event)]

    def received(self, event: str | None = None) -> list[Frame]:
        """The frames that codex sent, or those of one method or exec event type."""
        return [f for f in self.frames if f.direction == "out" and event in (None, f.event)]

    def replies_to(self, request: Frame) -> list[Frame]:
        """Every reply to a request of either side. An id's type counts: 0 is not "0"."""
        wanted = request.data.get("id")
        return [
            frame
            for frame in self.frames
            if frame.launch == request.launch
            # Each connection numbers its own requests. Codex numbers all of its own, and any may answer.
            and (request.direction == "out" or frame.connection == request.connection)
            and frame.direction != request.direction
            and frame.at >= request.at
            and frame.is_reply
            and frame.data["id"] == wanted
        ]

    def require_turn(self, index: int = 0) -> TurnStarted:
        """The case's turn, or else the rule was not exercised."""
        for turn in self.turns:
            if turn.index == index:
                return turn
        raise NotExercised(f"the harness never started turn {index + 1} of the case")

    def require_frame(self, matches: Callable[[Frame], bool], what: str = "the frame at stake") -> Frame:
        """The first frame that matches, or else the rule was not exercised."""
        for frame in self.frames:
            if matches(frame):
                return frame
        raise NotExercised(f"{what} never crossed the wire")

    def require_fault(self, name: str) -> FaultFired:
        """The first firing of a fault, or else the rule was not exercised."""
        for fired in self.all(FaultFired):
            if fired.name == name:
                return fired
        raise NotExercised(f"the run never came to the point of the fault {name!r}")
