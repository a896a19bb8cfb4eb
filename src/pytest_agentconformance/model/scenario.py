"""A scenario: what is planted on the stage, what the harness is asked, and what the model and codex do.

Strings anywhere in an act may hold `${STAGE}`, `${WORKSPACE}`, `${HOME}`, `${CODEX_HOME}` and `${WITNESS}`.
The last is an MCP server that reports its own start: its first argument is the label it reports under. A
prompt may hold `${NONCE}`, the mark by which the stand-in knows the case's turn; otherwise that is appended.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, field, replace

from pydantic import JsonValue
from pydantic.dataclasses import dataclass

from .._base.vocabulary import CAPABILITY_OF_FIELD, DECLARABLE, Transport
from ..faults import Cancel, Fault
from ..steps import STRICT, Say, Step
from .declared import Declared

#: What the model says in an ordinary turn.
ANSWER = "The lighthouse keeper counted eleven ships."

#: The user's config on every stage. Its model has plain tools on every release, where the default ones take
#: JavaScript. It opens no table, so that a plant can append to it.
USER_CONFIG = 'model = "gpt-5.5"\ncheck_for_update_on_startup = false\nanalytics.enabled = false\n'


@dataclass(frozen=True, config=STRICT)
class Plant:
    """A file put on the stage. With `link` it is a symlink to that path, and with neither it is removed."""

    path: str
    text: str | None = None
    link: str | None = None
    mode: int = 0o644


@dataclass(frozen=True, config=STRICT)
class Turn:
    """One of several turns in a process. `case` is its partial case, `new_thread` included."""

    steps: tuple[Step, ...] = (Say(ANSWER),)
    case: dict[str, JsonValue] = field(default_factory=dict)
    #: Fields of its partial case that are sent only to a harness that supports them.
    offer: dict[str, JsonValue] = field(default_factory=dict)


@dataclass(frozen=True, config=STRICT)
class Act:
    """One process of the harness: a turn of `steps`, or several `turns`."""

    steps: tuple[Step, ...] = (Say(ANSWER),)
    _: KW_ONLY
    turns: tuple[Turn, ...] = ()
    #: Case fields that the scenario cannot do without. They decide which capabilities it needs.
    case: dict[str, JsonValue] = field(default_factory=dict)
    #: Case fields that are sent only to a harness that supports them. `sandbox` here is a wish: a harness
    #: without that mode is given another. Of `timeouts`, it is sent the limits that it has.
    offer: dict[str, JsonValue] = field(default_factory=dict)
    plants: tuple[Plant, ...] = ()
    #: Changes to the harness's environment; None unsets.
    env: dict[str, str | None] = field(default_factory=dict)
    faults: tuple[Fault, ...] = ()
    #: The index of an earlier act whose session this one continues.
    resumes: int | None = None
    #: It continues that act's last turn as far as it can: if that gave no session, it starts a new one.
    may_start_anew: bool = False
    #: The folder that is the case's `workspace`, and where the harness starts.
    workspace: str = "${WORKSPACE}"
    #: Another folder to start in, for a harness that is told its workspace. That then need not exist.
    starts_in: str | None = None
    #: Whether the harness's stdin is a pipe that nobody closes.
    stdin_open: bool = False
    #: Whether the harness's stdout is left unread until the harness has to wait for that, or has exited.
    slow_reader: bool = False
    #: Whether launching codex fails with ENOENT, as when it is not installed or its interpreter is gone.
    codex_unusable: bool = False
    #: Whether the `codex` that is first on PATH is a broken one, and not the stand-in.
    decoy_on_path: bool = False
    #: Whether the evidence says when each piece of the harness's output came.
    timed: bool = False
    #: Whether the answer stands in a code fence. It is only for a harness whose `answer` form is JSON.
    fenced: bool = False
    #: The same for other text around the answer, which stands at `{json}`.
    wrapping: str | None = None
    #: For a long-lived harness: each of `turns` is a request of its own.
    requests: bool = False
    #: For a service: at a `Cancel` it is told to stop, and the request is not cancelled.
    stops_service: bool = False

    @property
    def every_turn(self) -> tuple[Turn, ...]:
        return self.turns or (Turn(self.steps),)

    @property
    def signal(self) -> str | None:
        """The name of the signal that the kit sends the harness, if any."""
        return next((fault.signal for fault in self.faults if isinstance(fault, Cancel)), None)

    @property
    def needs(self) -> frozenset[str]:
        fields = {*self.case, *(name for turn in self.turns for name in turn.case)}
        if self.turns and not self.requests and not self.case.get("concurrent"):
            fields.add("turns")
        if self.resumes is not None:
            fields.add("session")
        needs = {CAPABILITY_OF_FIELD[name] for name in fields if name in CAPABILITY_OF_FIELD}
        if self.signal == "SIGINT" and not self.stops_service:
            needs.add("cancel")
        return frozenset(needs)

    @property
    def needed_parts(self) -> frozenset[str]:
        """The sandbox modes and time limits that it cannot do without, as capabilities."""
        parts = set()
        for case in (self.case, *(turn.case for turn in self.turns)):
            limits = case.get("timeouts")
            parts.add(f"sandbox:{case.get('sandbox')}")
            parts |= {f"timeout:{limit}" for limit in (limits if isinstance(limits, dict) else ())}
        return frozenset(parts & DECLARABLE)


@dataclass(frozen=True, config=STRICT)
class Layout:
    """What the stage's folders are called."""

    #: What the names of the home and the workspace end in.
    suffix: str = ""
    #: The name of codex's folder in the home.
    codex_home: str = ".codex"
    #: The name of the workspace, up to the suffix.
    workspace: str = "workspace"
    #: The name of the folder that holds the stand-in.
    bin: str = "bin"


@dataclass(frozen=True, config=STRICT)
class Scenario:
    """A named situation. Rules that hold the same scenario share one run of it."""

    name: str
    about: str
    act: Act = field(default_factory=Act)
    _: KW_ONLY
    #: Acts that run first on the same stage. Their evidence is `Evidence.earlier`.
    earlier: tuple[Act, ...] = ()
    transports: tuple[Transport, ...] = tuple(Transport)
    layout: Layout = Layout()
    #: Why real codex cannot stage it, if so.
    fake_only: str | None = None
    #: Makes the act from what the harness declares, in place of `act`. It may raise NotApplicable.
    fit: Callable[[Declared], Act] | None = None

    def fitted(self, declared: Declared) -> "Scenario":
        return replace(self, act=self.fit(declared), fit=None) if self.fit else self

    @property
    def acts(self) -> tuple[Act, ...]:
        return (*self.earlier, self.act)

    @property
    def needs(self) -> frozenset[str]:
        return frozenset(need for act in self.acts for need in act.needs)

    @property
    def synthetic(self) -> bool:
        """Whether a wire fault changes what codex sends. Otherwise the scenario is observed."""
        return any(not isinstance(fault, Cancel) for act in self.acts for fault in act.faults)


PLAIN = Scenario("plain", "An ordinary turn with one message.")
