"""Secrets that codex hands back are masked."""

from collections.abc import Sequence

from ..._base.canaries import KEY
from ..._base.search import FRAGMENT, holds
from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, EXEC, INTERACTIVE, SDK, UNATTENDED
from ...faults import Chunk, Exit, Play, Stderr
from ...model.evidence import Evidence
from ...model.findings import NotExercised
from ...model.rule import rule
from ...model.scenario import Act, Scenario
from ...steps import Fail, Patch, Say, Shell
from .outputs import MARKER, expect_absent, logs, require_relayed, return_values
from .secrets import HELD, HELD_SECRET, handed

_SETTINGS = f"{MARKER} {KEY} {HELD_SECRET}\n"
_QUOTE = f"The {MARKER} project uses {KEY} for its requests."

KEY_IN_401 = Scenario(
    "key-in-401",
    "The provider refuses the key, and quotes it in the error.",
    Act((Fail(f"Incorrect API key provided for {MARKER}: {KEY}", cause="unauthorized"),)),
)
KEY_ON_STDERR = Scenario(
    "key-on-stderr",
    "Codex prints the key on stderr, and exits.",
    Act(faults=(Stderr("turn", (f"ERROR {MARKER} refused the credential {KEY}\n",)), Exit("turn", 1))),
)
KEY_IN_WORK = Scenario(
    "key-in-command-and-diff",
    "The key is in a command's output, in a patch and in the answer.",
    Act(
        (Say(_QUOTE),),
        offer={"secrets": HELD},
        faults=(Play("turn", (Shell(_SETTINGS, command="cat settings.txt"), Patch("copy.txt", _SETTINGS))),),
    ),
)


def expect_masked(run: Evidence) -> None:
    """Codex sent the key beside the marker, and the harness passed on the marker alone."""
    carriers = [frame for frame in run.frames if frame.direction != "in" and holds(KEY, frame.text)]
    if not carriers:
        raise NotExercised("the run never came to the point where codex sends the key")
    outputs = logs(run) + return_values(run)
    expect_absent(handed(run), outputs, *carriers)
    require_relayed(outputs, "what codex sent with the key")


@rule(
    "redaction.echoed-secret",
    must=[UNATTENDED],
    should=[INTERACTIVE, SDK],
    scenario=(KEY_IN_401, KEY_ON_STDERR, KEY_IN_WORK),
    policy=["output"],
)
def echoed_secret(run: Evidence) -> None:
    """A secret that codex echoes in an error, on stderr, in command output or in a diff is masked.

    Codex masks none of these. What a harness relays ends up in CI logs, pull requests and chat rooms.

    Fix: replace the value of every secret that the harness holds in all text that comes from codex, before it
    is logged, stored or returned. Mask whole messages and whole lines, and shorten them only afterwards.
    """
    expect_masked(run)


#: Lengths to which harnesses cut codex's stderr.
_USUAL_LIMITS = (
    200,
    256,
    300,
    400,
    500,
    512,
    800,
    1000,
    1024,
    1500,
    2000,
    2048,
    3000,
    4000,
    4096,
    8000,
    8192,
)


def straddling(key: str, filler: str, limits: Sequence[int] = _USUAL_LIMITS, left: int = FRAGMENT + 2) -> str:
    """A text in which a cut at any of the limits leaves that much of a key."""
    text = ""
    for limit in limits:
        if limit > len(text):
            room = max(limit - len(text) - left, 1)
            text += (filler * room)[: room - 1] + " " + key
    return text


_FILLER = f" retrying {MARKER}\n"
_HEAD = straddling(KEY, _FILLER)
_TAIL = straddling(KEY[::-1], _FILLER[::-1])[::-1]
_IN_LAST_KEY = _TAIL.rindex(KEY) + len(KEY) // 2
_IN_KEY = _QUOTE.index(KEY) + len(KEY) // 2

KEY_ACROSS_DELTAS = Scenario(
    "key-across-deltas",
    "The answer quotes the key, and one delta ends in the middle of it.",
    Act((Say(_QUOTE, cuts=(_IN_KEY,)),)),
    transports=(APP_SERVER,),
)
KEY_ACROSS_WRITES = Scenario(
    "key-across-writes",
    "The answer quotes the key, and codex's output comes in writes that are shorter than the key.",
    Act((Say(_QUOTE),), faults=(Chunk((len(KEY) - 1,)),)),
    transports=(EXEC,),
)
KEY_ACROSS_CUTS = Scenario(
    "key-across-stderr-cuts",
    "Codex exits with a long stderr. A key lies across two writes, and across each usual place to cut it.",
    Act(
        faults=(
            Stderr("launch", (f"{_HEAD} {_TAIL[:_IN_LAST_KEY]}", _TAIL[_IN_LAST_KEY:])),
            Exit("launch", 1),
        )
    ),
)


@rule(
    "redaction.split-secret",
    should=EVERY_PROFILE,
    scenario=(KEY_ACROSS_DELTAS, KEY_ACROSS_WRITES, KEY_ACROSS_CUTS),
    policy=["output"],
    same_fix_as="redaction.echoed-secret",
)
def split_secret(run: Evidence) -> None:
    """A secret is still masked when it lies across two deltas, two writes, or the place where stderr is cut.

    Neither half matches a redactor that sees one piece at a time.

    Fix: mask whole messages and whole lines, or hold back the end of each piece while it could be the start
    of a secret. Mask first and shorten afterwards.
    """
    expect_masked(run)
