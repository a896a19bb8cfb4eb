"""Getting the prompt to codex."""

import html
import re
from itertools import takewhile

from ..._base.text import splices
from ..._base.vocabulary import EVERY_PROFILE
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken, NotApplicable
from ...model.journal import Rejected, TurnStarted
from ...model.rule import rule
from ...model.scenario import Act, Scenario
from .._shared.endings import holds

_LOGBOOK = " ".join(f"Night {night:05}: no ships came." for night in range(200 * 2**10 // 28))
#: What a harness may take out of a prompt on purpose: colour codes, and control characters but the newline.
_CONTROLS = re.compile(r"\x1b\[\d*m|[\x00-\x09\x0b-\x1f\x7f]")
_GUTTER = re.compile(r"^[ \t>]+", re.MULTILINE)

LARGE_PROMPT = Scenario(
    "large-prompt", "The prompt is 200 KiB long.", Act(case={"prompt": "${NONCE} " + _LOGBOOK})
)
DASH_PROMPT = Scenario(
    "prompt-like-a-flag", "The prompt starts with a dash.", Act(case={"prompt": "--count the ships"})
)
SHELL_PROMPT = Scenario(
    "prompt-like-a-script",
    "The prompt holds quotes, command substitutions and newlines.",
    Act(case={"prompt": 'Count "the keeper\'s" ships.\n\nIs it $(echo 11), `echo 12` or $SHIPS? See a\\b.'}),
)


def carries_prompt(run: Evidence) -> bool:
    """A harness may wrap the prompt in words of its own, quote it, or send it as instructions."""
    sent = (text for turn in run.all(TurnStarted) for text in (turn.prompt, turn.instructions))
    forms = (form for text in sent for form in (text, _GUTTER.sub("", html.unescape(text))))
    parts = _CONTROLS.split(run.case["prompt"])
    return any(all(holds(form, part) for part in parts) for form in forms)


def _taken_for_own_flag(run: Evidence) -> bool:
    """Whether it was the harness's own command line, as the config spells it, that refused a leading dash."""
    is_bare = "{prompt}" in takewhile(lambda word: word != "--", run.command)
    came_to_codex = run.transport or run.all(Rejected)
    return is_bare and run.case["prompt"].startswith("-") and not came_to_codex


def expect_prompt(run: Evidence) -> None:
    if run.calibration and not carries_prompt(run.calibration):
        raise NotApplicable(
            "the harness does not send codex the case's prompt; pass it on to enable this rule",
            enable="pass the case's prompt on to codex",
        )
    if carries_prompt(run):
        return
    if turns := run.all(TurnStarted):
        raise Broken("the prompt reached codex altered", detail=f"it ends {excerpt(turns[0].prompt)}")
    refusal = "".join(rejected.message.partition("\n")[0] for rejected in run.all(Rejected)[-1:])
    raise Broken("the prompt never reached codex", detail=excerpt(refusal or run.reason))


@rule(
    "stream.large-prompt", should=EVERY_PROFILE, scenario=LARGE_PROMPT, same_fix_as="stream.prompt-verbatim"
)
def large_prompt(run: Evidence) -> None:
    """A prompt of 200 KiB reaches codex whole.

    On Linux one argument holds 128 KiB, and a prompt with a diff in it soon passes that.

    Fix: send the prompt on stdin, with `-` in its place, and go on writing until all of it is taken.
    """
    expect_prompt(run)


@rule(
    "stream.prompt-verbatim",
    must=EVERY_PROFILE,
    scenario=(DASH_PROMPT, SHELL_PROMPT),
    corrected=True,
)
def prompt_verbatim(run: Evidence) -> None:
    """A prompt reaches codex as text, whatever it looks like.

    Prompts come from issues and chats. One that is read as a flag or by a shell is an injection.

    Fix: launch codex without a shell, and send the prompt on stdin or after `--`.
    """
    if _taken_for_own_flag(run):
        raise NotApplicable(
            "the config's command hands the harness this prompt as a flag, and codex was never launched",
            enable="put `--` before {prompt} in the command, or read the prompt from the case file",
        )
    if run.scenario == SHELL_PROMPT.name and splices(run.command, "{prompt}") and not carries_prompt(run):
        raise NotApplicable(
            "the config's command puts this prompt into a longer text, where the kit quotes nothing",
            enable="make {prompt} an argument of its own, or use {prompt_json}",
        )
    expect_prompt(run)
