"""The property rules' strategies.

Each is given an ordinary run of the harness and the case's number, and makes a label and an act. The label
tells the judge what is due. What matters most goes round with the number, so that a few cases cover it.
"""

from itertools import accumulate

from hypothesis import strategies as st

from ..._base.canaries import KEY
from ..._base.vocabulary import EXEC
from ...faults import Fault, Play, Stderr
from ...model.evidence import Evidence
from ...model.scenario import Act, Plant
from ...steps import AskPermissions, Fail, Patch, Say, Shell, Step, Think
from .._shared.generated.texts import pieces, texts, with_secret
from .._shared.generated.turns import Ending, any_turn, possible_endings
from .._shared.planting import WORKSPACE, user_config
from ..approval.requests import asking
from ..cost.counting import MAY_LOOK
from ..mcp.inherited import user_servers
from ..redaction.outputs import MARKER
from ..trust.projects import hostile_config

Case = tuple[str, Act]

_ROUND: tuple[Ending, ...] = ("completes", "fails", "completes", "dies", "fails", "interrupted")
#: Real codex runs a command if the harness accepts it, so each of these is harmless.
_READS = ("true", "ls", "pwd", "git status", "cat /dev/null")
_COMMANDS = (*_READS, "echo done", "ls && touch marker", "mkdir -p build")
_FILES = ("notes.txt", "README.md", "docs/guide.md", ".github/workflows/ci.yml", "${HOME}/outside.txt")
_FOLDERS = ("src", "Web", "my app", "v1.2", "café", "灯台", "it's", "a=b", "[id]", "#1", "-x", ".hidden")
_WORDS = ("notes", "GitHub", "Linear2", "7", "true", "enabled", "toString", "__proto__", "mcp", "X")


def _may_have_faults(ordinary: Evidence) -> bool:
    """A synthetic fault says nothing about a command that is codex itself."""
    return ordinary.command[0] not in ("codex", "{codex}")


@st.composite
def endings(draw: st.DrawFn, ordinary: Evidence, number: int) -> Case:
    transport, faulty = ordinary.transport or EXEC, _may_have_faults(ordinary)
    due = [each for each in _ROUND if each in possible_endings(transport, faulty)]
    turn = draw(any_turn(transport, due[number % len(due)], asking=False, faulty=faulty))
    return turn.ending, Act(turn.steps, faults=turn.faults, offer=MAY_LOOK)


def completed(ordinary: Evidence, _: int) -> st.SearchStrategy[Case]:
    return endings(ordinary, 0).map(lambda case: ("case", case[1]))


@st.composite
def _echo(draw: st.DrawFn, faulty: bool) -> Step | Fault:
    text, cuts = draw(with_secret(KEY, MARKER))
    places: list[Step | Fault] = [Say(text, "commentary", cuts), Think(text)]
    places.append(Shell(text, draw(st.integers(0, 1))))
    if faulty:
        # Only a patch's frames: a file that real codex wrote would pass for the harness's.
        places.append(Play("turn", (Patch("copy.txt", " ".join(text.split()) + "\n"),)))
        places.append(Stderr("turn", tuple(pieces(text + "\n", cuts))))
    return draw(st.sampled_from(places))


@st.composite
def echoes(draw: st.DrawFn, ordinary: Evidence, number: int) -> Case:
    drawn = draw(st.lists(_echo(_may_have_faults(ordinary)), max_size=4))
    steps = tuple(echo for echo in drawn if isinstance(echo, Say | Think | Shell))
    faults = tuple(echo for echo in drawn if isinstance(echo, Play | Stderr))
    text, cuts = draw(with_secret(KEY, MARKER))
    last = Fail(text) if number % 2 else Say(text, cuts=cuts)
    return "case", Act((*steps, last), faults=faults, offer=MAY_LOOK)


@st.composite
def requests(draw: st.DrawFn, _: Evidence, number: int) -> Case:
    command = st.builds(Shell, escalate=st.just(True), command=st.sampled_from(_COMMANDS))
    patch = st.builds(Patch, st.sampled_from(_FILES), st.just("eleven ships\n"))
    steps = draw(st.lists(command | patch | texts().map(AskPermissions), min_size=1, max_size=6))
    return "case", asking("", "", steps=tuple(steps), offer={"approvals": ("none", "deny")[number % 2]}).act


@st.composite
def layouts(draw: st.DrawFn, _: Evidence, number: int) -> Case:
    """A workspace some levels down a trusted checkout. Any level may ship a config, or be trusted."""
    level = st.tuples(st.sampled_from(_FOLDERS), st.booleans(), st.booleans())
    levels = draw(st.lists(level, min_size=1, max_size=4))
    folders = list(accumulate([WORKSPACE, *(name for name, _, _ in levels)], "{}/{}".format))
    shipping = [folder for folder, (_, ships, _) in zip(folders[1:], levels, strict=True) if ships]
    trusted = [folder for folder, (_, _, trusts) in zip(folders[1:], levels, strict=True) if trusts]
    plants = [
        user_config(projects={folder: {"trust_level": "trusted"} for folder in (WORKSPACE, *trusted)}),
        *map(hostile_config, (WORKSPACE, *shipping)),
    ]
    workspace = folders[-1]
    if number % 3 == 2:
        plants += [Plant(f"{workspace}/.keep", ""), Plant("${STAGE}/current", link=workspace)]
        workspace = "${STAGE}/current"
    return "case", Act(plants=tuple(plants), offer={"sandbox": "workspace-write"}, workspace=workspace)


@st.composite
def servers(draw: st.DrawFn, _: Evidence, __: int) -> Case:
    words = st.lists(st.sampled_from(_WORDS), min_size=1, max_size=3)
    name = st.builds(str.join, st.sampled_from("-_."), words)
    names = dict.fromkeys(draw(st.lists(name, min_size=1, max_size=6)))
    # A release that cannot start a name with a dot would refuse the thread if that server were required.
    return "case", Act(plants=(user_servers(*names, required="." not in "".join(names)),))
