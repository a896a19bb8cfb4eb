"""The strategies of a session's moves, as far as a harness can be put through them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from hypothesis import strategies as st

from ..._base.canaries import KEY
from ..._base.vocabulary import APP_SERVER, EXEC, SANDBOX_MODES, Transport
from ...faults import Cancel, Edit, Exit, Fault, Play, Stderr
from ...model.rule import Trial
from ...model.variation import Variation
from ...steps import (
    AskPermissions,
    AwaitSteer,
    CutStream,
    Fail,
    FillContext,
    Hang,
    Patch,
    Say,
    Shell,
    Step,
    Think,
)
from .._shared.generated.search import Model, Models
from .._shared.generated.steps import ANSWERS, CHILDREN, CHUNKS, EXIT_CODES, NOTES, REMARKS, usages
from .._shared.generated.texts import WORDS, pieces, texts, with_secret
from ..exit.compaction import FULL
from ..exit.failure import PARTIAL
from ..exit.steering import STEER
from ..redaction.outputs import MARKER
from ._session import Link, Move, session
from .sessions import SURROUNDINGS

Moves = st.SearchStrategy[Move | None]

#: Real codex runs a command if the harness accepts it, so each of these is harmless.
_READS = ("true", "ls", "pwd", "git status", "cat /dev/null")
_COMMANDS = (*_READS, "echo done", "ls && touch marker", "mkdir -p build")
_FILES = ("notes.txt", "README.md", "docs/guide.md", ".github/workflows/ci.yml", "${HOME}/outside.txt")
#: Codex asks in both of these, where with full access it would not.
_CONFINED = SANDBOX_MODES[:2]
#: The capability that each link needs, and the feature that it is.
_LINKS = {
    Link.NEXT_TURN: ("turns", "next-turn"),
    Link.NEW_THREAD: ("turns", "new-thread"),
    Link.RESUME: ("resume", "resume"),
    Link.RESUME_OLDEST: ("resume", "resume"),
}
_NOTHING: Moves = st.none()
_SECRETS = with_secret(KEY, MARKER)


def _evenly(*options: Moves) -> Moves:
    """Each as often as it is named, where `one_of` would weigh them by their own branches."""
    return st.sampled_from(options).flatmap(lambda option: option)


def _steps(*steps: st.SearchStrategy[Step], ends: bool = False, feature: str | None = None) -> Moves:
    return st.tuples(*steps).map(lambda drawn: Move(drawn, ends=ends, feature=feature))


def _fault(faults: st.SearchStrategy[Fault]) -> Moves:
    return faults.map(lambda fault: Move(faults=(fault,)))


def _setting(name: str, values: Sequence[str]) -> Moves:
    return st.sampled_from([Move(case={name: value}, feature=name) for value in values])


def _ending(faults: st.SearchStrategy[Fault]) -> Moves:
    return st.builds(lambda said, fault: Move((said,), (fault,), ends=True), ANSWERS, faults)


_USAGE = _steps(usages())
_WORK = st.one_of(
    _steps(REMARKS), st.just(Move((CutStream(),))), _steps(usages(), st.builds(Shell, texts(), EXIT_CODES))
)
#: Under app-server a patch needs an approval.
_EXEC_WORK = _WORK | _steps(usages(), NOTES)
_ASKS = _steps(
    usages(),
    st.sampled_from([Shell(escalate=True, command=command) for command in _COMMANDS])
    | st.sampled_from([Patch(path, "eleven ships\n") for path in _FILES])
    | texts().map(AskPermissions),
    feature="approval",
)
_ASKS_TO_READ = _steps(
    st.sampled_from([Shell(escalate=True, command=command) for command in _READS]), feature="approval"
)
_ECHOES = _steps(
    _SECRETS.map(lambda cut: Say(cut[0], "commentary", cut[1]))
    | _SECRETS.map(lambda cut: Think(cut[0]))
    | st.builds(lambda cut, code: Shell(cut[0], code), _SECRETS, EXIT_CODES)
)
_WIRE_ECHOES = _fault(
    # Only a patch's frames: a file that real codex wrote would pass for the harness's.
    _SECRETS.map(lambda cut: Play("turn", (Patch("copy.txt", " ".join(cut[0].split()) + "\n"),)))
    | _SECRETS.map(lambda cut: Stderr("turn", tuple(pieces(cut[0] + "\n", cut[1]))))
)

_STEERS: Moves = st.just(Move((PARTIAL, AwaitSteer()), case={"steer": STEER}, feature="steer"))
_FILLS_CONTEXT: Moves = st.just(Move((FULL, FillContext()), feature="full-context"))
_COMPACTS = Move(case={"compact": True}, link=Link.NEXT_TURN, feature="compact")

_ANSWERS = _steps(ANSWERS, ends=True)
_ANSWERS_WITH_KEY = _steps(_SECRETS.map(lambda cut: Say(cut[0], cuts=cut[1])), ends=True)
# A reason that reads like a limit may rightly make a harness wait, so these are only odd.
_FAILS = _steps(WORDS.map("The request {} was refused.".format).map(Fail), ends=True)
_FAILS_WITH_KEY = _steps(_SECRETS.map(lambda cut: Fail(cut[0])), ends=True)
#: After this one a harness may refuse more turns, so it comes last.
_HITS_LIMIT: Moves = st.just(Move((Fail(cause="usage-limit"),), ends=True, feature="limit"))
_IS_CANCELLED: Moves = st.just(Move((PARTIAL, Hang()), (Cancel("message"),), ends=True, feature="cancel"))
_IS_INTERRUPTED = _ending(st.just(Edit("terminal", {"/params/turn/status": "interrupted"})))
_DIES = _ending(
    st.builds(
        lambda on, code: Exit(on, code, before=on == "terminal"),
        st.sampled_from(("terminal", "message", "turn")),
        st.sampled_from((1, 0, -9)),
    )
)


@dataclass(frozen=True)
class Abilities:
    """What a session may ask of a harness."""

    transport: Transport
    #: With the parts of each capability.
    supports: frozenset[str]
    #: A synthetic fault says nothing about a command that is codex itself.
    takes_faults: bool
    #: Those that it takes of each kind.
    surroundings: tuple[tuple[Variation, ...], ...]

    def variations(self) -> Iterator[Moves]:
        for kind in self.surroundings:
            yield st.sampled_from([None, *(Move(variation=each, feature=each.name) for each in kind)])

    def links(self, *wanted: Link) -> list[Move]:
        """Those of them that it has."""
        return [
            Move(link=link, feature=_LINKS[link][1]) for link in wanted if _LINKS[link][0] in self.supports
        ]

    def compacts(self) -> list[Move]:
        """The link that compacts the thread on the way, if it has that."""
        return [_COMPACTS] * (self.transport is APP_SERVER and {"turns", "compact"} <= self.supports)

    def steers(self) -> Moves:
        return _STEERS if self.transport is APP_SERVER and "steer" in self.supports else _NOTHING

    def mishaps(self) -> list[Moves]:
        """The endings other than an answer."""
        return [
            _FAILS | _FAILS_WITH_KEY,
            *[_IS_CANCELLED] * ("cancel" in self.supports),
            *[_DIES] * self.takes_faults,
            *[_IS_INTERRUPTED] * (self.takes_faults and self.transport is APP_SERVER),
        ]

    def turn(
        self,
        links: Sequence[Move | None],
        ending: Moves,
        *,
        first: Moves = _NOTHING,
        asks: Moves | None = None,
        handlers: Sequence[str] = ("none", "deny"),
        sandboxes: Sequence[str] = _CONFINED,
    ) -> Iterator[Moves]:
        """The moves of a turn, with one choice each of the `links`, `handlers` and `sandboxes`."""
        is_duplex = self.transport is APP_SERVER
        yield st.sampled_from(links or [None])
        if all(f"sandbox:{mode}" in self.supports for mode in _CONFINED):
            yield _setting("sandbox", sandboxes)
        if self.takes_faults:
            yield _evenly(_NOTHING, _NOTHING, _fault(CHUNKS | CHILDREN if is_duplex else CHUNKS))
        yield first
        yield from [_WORK if is_duplex else _EXEC_WORK] * 2
        if is_duplex and asks is not None:
            yield from [_setting("approvals", handlers)] * ("approvals" in self.supports)
            yield from [asks] * 2
        yield _evenly(_NOTHING, _ECHOES | _WIRE_ECHOES if self.takes_faults else _ECHOES)
        yield from (_USAGE, ending)

    def any_turn(self, *, is_last: bool = False) -> Iterator[Moves]:
        links = self.links(
            *[Link.NEXT_TURN] * 6, Link.NEW_THREAD, Link.RESUME, Link.RESUME, Link.RESUME_OLDEST
        )
        fills_context = _FILLS_CONTEXT if self.transport is APP_SERVER else _NOTHING
        mishap = _evenly(*self.mishaps(), *[_HITS_LIMIT] * is_last)
        return self.turn(
            [None, *links, *links, *self.compacts() * 3],
            _evenly(_ANSWERS, _ANSWERS, _ANSWERS_WITH_KEY, mishap, mishap),
            first=_evenly(*[_NOTHING] * 5, self.steers(), self.steers(), fills_context),
            asks=_evenly(_NOTHING, _NOTHING, _ASKS),
            handlers=("none", "deny", "allow", "allow"),
        )

    def opening(self, number: int) -> Iterator[Moves]:
        """The first three sessions are all that a default run has, so their outlines leave nothing to chance.

        A harness that can run several turns in a process is given more, since they cost it less. One that
        can continue no thread keeps only files from turn to turn, and two turns show those.
        """
        goes_on = self.links(Link.NEXT_TURN, Link.RESUME)[:1]
        resumes = self.links(Link.RESUME) if "turns" in self.supports else []
        read_only, writable = _CONFINED[:1], _CONFINED[1:]
        if number == 0:
            yield from self.turn([], _ANSWERS, asks=_ASKS, handlers=["allow"])
            speaks = st.just(Move((PARTIAL,)))
            yield from self.turn(goes_on, _FAILS_WITH_KEY, first=speaks, asks=_ASKS, handlers=["deny"])
            if goes_on or "steer" in self.supports:
                yield from self.turn(goes_on, _ANSWERS, first=self.steers())
            if resumes:
                yield from self.turn(goes_on, _FAILS)
                yield from self.turn(resumes, _ANSWERS)
        elif number == 1:
            yield from self.turn([], _ANSWERS_WITH_KEY, sandboxes=read_only)
            yield from self.turn(goes_on, _ANSWERS, sandboxes=writable)
            if goes_on:
                yield from self.turn(goes_on, _ANSWERS, sandboxes=read_only)
            if new_thread := self.links(Link.NEW_THREAD):
                yield from self.turn(new_thread, _ANSWERS)
            if compacts := self.compacts():
                yield from self.turn(compacts, _ANSWERS)
        else:
            looks_harmless = _ASKS_TO_READ if self.transport is APP_SERVER else _NOTHING
            if goes_on or self.transport is APP_SERVER:
                yield from self.turn([], _ANSWERS, first=looks_harmless, asks=_ASKS)
            if "cancel" in self.supports:
                yield from self.turn(goes_on, _IS_CANCELLED)
                yield from self.turn(resumes, _ANSWERS) if resumes else ()
            yield from self.turn(goes_on, _DIES if self.takes_faults else _FAILS)
            yield from self.turn(goes_on, _ANSWERS, asks=_ASKS)


@lru_cache(maxsize=32)
def _model(abilities: Abilities, outline: int) -> Model:
    if outline < 3:
        parts = [*abilities.opening(outline)]
    else:
        parts = [*[*abilities.any_turn()] * (outline - 1), *abilities.any_turn(is_last=True)]
    build = partial(session, can_resume="resume" in abilities.supports)
    return Model([*parts, *abilities.variations()], build, lambda move: move.feature)


def sessions(trial: Trial) -> Models:
    """After the first three, sessions have three, four and five turns in rotation."""
    ordinary = trial.calibration
    surroundings = tuple(tuple(filter(trial.takes, kind)) for kind in SURROUNDINGS)
    takes_faults = ordinary.command[0] not in ("codex", "{codex}")
    abilities = Abilities(ordinary.transport or EXEC, ordinary.supports, takes_faults, surroundings)
    return lambda number: _model(abilities, number if number < 3 else 3 + number % 3)
