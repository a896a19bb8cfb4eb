"""What is no secret is left alone."""

import re

from ..._base.search import holds
from ..._base.vocabulary import EVERY_PROFILE
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_none
from ...model.findings import Broken, NotApplicable
from ...model.rule import add_scenario, rule
from ...model.scenario import Act, Scenario
from ...model.text_log import USE_JSON, is_text_log
from ...steps import Say
from .outputs import MARKER, listed, logs
from .typed import SEARCH_ARGUMENTS, TYPES_INTO_PAGES

_HARMLESS = (
    "9fceb02d0ae598e95dc970b74767f19372d61af8",
    "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    "3f2b8c1e-7a4d-4e9b-b6c5-0d8e1f2a3b4c",
    "each token counts",
    "task-scheduler-configuration-overview",
)
_LAST_WORD = "Farewell."
LOOKS_SECRET = Scenario(
    "answer-with-hashes",
    'The answer holds a commit hash, a checksum, a UUID, the word "token" and a name with "sk-" in it.',
    Act((Say(f"Notes on {MARKER}: {', '.join(_HARMLESS)}. {_LAST_WORD}"),)),
)


@rule("redaction.no-overmasking", must=EVERY_PROFILE, scenario=LOOKS_SECRET)
def no_overmasking(run: Evidence) -> None:
    """Text that only looks like a secret, and the arguments of tools that type nothing, stay as they are.

    An answer with its commit hashes masked is of no use, and users switch such a redactor off.

    Fix: mask the values that the harness holds, and well-known key formats at word boundaries, and not
    whatever is long or random. Choose what to mask in a tool call by the tool's name.
    """
    said = run.require_frame(
        lambda frame: frame.direction == "out" and _HARMLESS[0] in frame.text, "the answer"
    )
    answer = " ".join((run.answer or "").split())
    if MARKER not in answer or _LAST_WORD not in answer:
        raise NotApplicable(
            "the harness hands back no whole answer; add `text` to the result file",
            enable="report `text` in the result file",
        )
    # A line may be wrapped at a hyphen, or have a gutter.
    letters = re.sub(r"[\W_]", "", answer)
    if changed := [text for text in _HARMLESS if re.sub(r"[\W_]", "", text) not in letters]:
        raise Broken(
            f"the answer lost {listed(map(repr, changed))}",
            said,
            detail=excerpt(answer),
            facts=[f"the answer lost {text!r}" for text in changed],
        )


def other_tool_unchanged(run: Evidence) -> None:
    if is_text_log(run):
        raise NotApplicable("without `--json`, codex does not show a tool's arguments", enable=USE_JSON)
    before, text, after = SEARCH_ARGUMENTS.values()
    call = run.require_frame(lambda frame: text in frame.text, "the tool call")
    outputs = [each for each in logs(run) if holds(before, each.content) and holds(after, each.content)]
    if not outputs:
        raise NotApplicable("the harness does not log the arguments of tool calls")
    breaches = [
        Broken(
            f"the `text` of a tool that types nothing is masked in {output.place}", call, detail=output.path
        )
        for output in outputs
        if not holds(text, output.content)
    ]
    expect_none(run, breaches)


add_scenario("redaction.no-overmasking", TYPES_INTO_PAGES, judge=other_tool_unchanged)
