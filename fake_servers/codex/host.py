"""What a turn needs from its thread. `LoadedThread` is the real one, and `compose` uses this base."""

from __future__ import annotations

from .tokens import Tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from ..templates import Gap
    from .thread import LoadedThread

BASE_URL = "https://api.openai.com/v1"


class Host:
    """A thread that repeats exactly, and touches nothing."""

    def __init__(self, thread: str, cwd: str, asks: bool = False) -> None:
        self.id = thread
        self.cwd = cwd
        self.tokens = Tokens()
        #: The steps that were approved for the whole session.
        self.approved: set[str] = set()
        #: The `dynamicTools` that the harness offered.
        self.dynamic_tools: list[Json] = []
        self.has_openai = True
        #: The size at which the config has the thread compacted, even if the window has room.
        self.compacts_at = float("inf")
        self._asks = asks
        self._counts: dict[str, int] = {}

    def clock(self) -> float:
        return 1_800_000_000.0

    def count(self, what: str) -> int:
        """The next number in a series, from 0."""
        self._counts[what] = self._counts.get(what, -1) + 1
        return self._counts[what]

    def new_id(self) -> str:
        return f"{self.id[:8]:0>8}-0000-7000-8000-{self.count('id'):012x}"

    def slots(self) -> Json:
        now = self.clock()
        times = {"NOW": int(now), "NOW_MS": int(now * 1000)}
        ids = {"THREAD": self.id, "UUID": self.new_id(), "PROCESS": "1000", "SHELL_FLAG": "-lc"}
        return {"CWD": self.cwd, "BASE_URL": BASE_URL, **ids, **times, **self.tokens.slots()}

    def context_window(self) -> int | None:
        """That of the thread's model, if it is known. Otherwise the recorded one holds."""
        return None

    def log_tokens(self) -> None:
        """A model call is over. After one that was cut, codex logs the counts of the call before again."""

    def log(self, kind: str, slots: Json) -> None:
        """A message or a command is complete, or the turn is about to end. `kind` names rollout lines."""

    def decide(self, kind: str, step: Json) -> str:
        """`run`, `ask` first, have a model `review` it, `refuse`, or `absent` if there is no such tool."""
        if kind != "shell" and self._asks:
            return "ask"
        return "absent" if kind in ("permissions", "question") else "run"

    def command(self, step: Json) -> tuple[str, str]:
        """The command of a `shell` or `show-env` step, and its output."""
        if step["kind"] == "show-env":
            return "env", f"PWD={self.cwd}\n"
        return step["command"] or "make check", step["output"]

    def before_tool(self, step: Json) -> list[Json]:
        """The frames of whatever has to start before a tool can be called."""
        return []

    def new_child(self) -> LoadedThread | None:
        """A thread for a subagent, if the model has those."""
        return None

    def add_file(self, path: str, text: str) -> None:
        """A patch has been applied."""

    def gap(self, gap: Gap) -> None:
        raise gap
