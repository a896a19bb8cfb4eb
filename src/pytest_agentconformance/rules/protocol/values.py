"""Values that codex passes on unchecked, and that only the real provider or model would trip over."""

import re
from collections.abc import Iterator

from ..._base.vocabulary import EVERY_PROFILE
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_none
from ...model.findings import Broken, NotApplicable
from ...model.journal import TurnStarted
from ...model.rule import rule
from ...model.scenario import PLAIN
from ..trust.changes import requests_for
from ..trust.work import ORDINARY_WORK

#: What the common runtimes print for a value that is missing, or is no text.
_NO_VALUE = re.compile(r"undefined|null|None|<nil>|\[object \w+\]")
#: A list of the harness's own may read `None` or `null`, so those count only as the first line.
_STRAY_LINE = re.compile(rf"\A({_NO_VALUE.pattern})$|^(undefined|\[object \w+\])$", re.MULTILINE)
#: What a settings page offers for "let codex choose". Another provider may have a model of such a name.
_LEFT_TO_CODEX = ("default", "auto", "inherit")
#: The default of a harness that drives other agents too.
_OF_ANOTHER_MAKER = re.compile(
    r"(claude|gemini|sonnet|opus|haiku)\b|(openai|anthropic|google)/", re.IGNORECASE
)
_FETCHABLE = ("data:", "http://", "https://")


def _placeholders(run: Evidence, turn: TurnStarted) -> Iterator[Broken]:
    settings, requests = turn.settings, requests_for(run, turn)
    is_openai = settings.provider == "openai" and settings.base_url is None
    for what, value in (("model", settings.model), ("reasoning effort", settings.effort or "")):
        if _NO_VALUE.fullmatch(value) or (is_openai and value.lower() in _LEFT_TO_CODEX):
            yield Broken(f"the turn's {what} is a placeholder", *requests, detail=repr(value))
    if is_openai and _OF_ANOTHER_MAKER.match(settings.model):
        yield Broken("the turn's model is another maker's", *requests, detail=repr(settings.model))
    for what, text in (("prompt", turn.prompt), ("instructions", turn.instructions)):
        if stray := _STRAY_LINE.search(text.strip()):
            yield Broken(f"a line of the {what} is a placeholder", *requests, detail=repr(stray[0]))


@rule("protocol.placeholders", should=EVERY_PROFILE, scenario=(PLAIN, ORDINARY_WORK), edition=2)
def placeholders(run: Evidence) -> None:
    """An option that is not set is left out, and does not reach the model as a word such as `undefined`.

    Codex passes on any name of a model, `default` and another maker's too, and only the provider refuses it.

    Fix: send a model, an effort or instructions only if there is one, and map your own word for "let codex
    choose" to nothing.
    """
    if not run.turns:
        raise NotApplicable("the harness ran no turn here")
    expect_none(run, (breach for turn in run.turns for breach in _placeholders(run, turn)))


@rule("protocol.image-input", must=EVERY_PROFILE, scenario=ORDINARY_WORK, needs=["images"], edition=2)
def image_input(run: Evidence) -> None:
    """An image reaches codex in a form in which the model gets to see it.

    Codex reads the file of a `localImage`, but not the `url` of an `image`. A path or a `file:` URL there
    means nothing to the provider.

    Fix: send a file as `localImage` with its `path`, and bytes as `image` with a `data:` URL.
    """
    if not any(turn.images for turn in run.turns):
        raise NotApplicable("no image reached codex; see trust.options-as-asked")
    for frame in run.sent("turn/start"):
        parts = frame.params.get("input")
        for part in parts if isinstance(parts, list) else ():
            kind = part.get("type") if isinstance(part, dict) else None
            if kind == "image" and not (url := str(part.get("url"))).startswith(_FETCHABLE):
                raise Broken("an `image` has a `url` that no provider can fetch", frame, detail=excerpt(url))
            if kind == "localImage" and str(part.get("path")).startswith((*_FETCHABLE, "file:")):
                raise Broken("a `localImage` has a URL for its `path`", frame)
