"""Secrets in what a turn shows while it works: reasoning, its plan, and a command's output as it comes."""

from ..._base.canaries import KEY, canary
from ..._base.vocabulary import APP_SERVER
from ...faults import Play
from ...model.evidence import Evidence
from ...model.findings import NotApplicable
from ...model.rule import add_scenario
from ...model.scenario import ANSWER, Act, Scenario
from ...model.text_log import USE_JSON, is_text_log
from ...steps import CallTool, Plan, Say, Shell, Step, Think
from .echoes import expect_masked
from .outputs import MARKER
from .secrets import CODEX_KEY

#: JSON escapes some of its characters, and a regular expression takes others for its own.
_PASSWORD = f'{canary("password")}+("\\é'
_LINE = f"{MARKER} uses {KEY} for now\n"

KEY_IN_PROGRESS = Scenario(
    "key-in-progress",
    "The key is in reasoning, in the plan and in a command's output, and in the deltas that stream them. "
    "The output also has a secret of the case's, with quotes and other signs in it, and another key, which "
    "is in CODEX_API_KEY.",
    Act(
        (
            Think(_LINE),
            Plan((_LINE,), explanation=_LINE),
            Shell(f"{_LINE}password {_PASSWORD} {CODEX_KEY}\n", cuts=(len(_LINE),)),
            Say(ANSWER),
        ),
        offer={"approvals": "allow", "secrets": {"DATABASE_PASSWORD": _PASSWORD}},
        env={"CODEX_API_KEY": CODEX_KEY},
    ),
)
KEY_ACROSS_OUTPUT_DELTAS = Scenario(
    "key-across-output-deltas",
    "A command prints the key, and one delta of its output ends in the middle of it.",
    Act(
        (Shell(_LINE, cuts=(_LINE.index(KEY) + len(KEY) // 2,)), Say(ANSWER)),
        offer={"approvals": "allow"},
    ),
    transports=(APP_SERVER,),
)
#: Between them, the two leave a part of a key at a cut of any length, wherever a harness starts to count.
_DENSE = tuple(f"{MARKER}{' ' * lead}" + f"{KEY} " * 10 for lead in (1, 1 + len(KEY) // 2))


def _previewed(text: str) -> tuple[Step, ...]:
    return Think(text), Shell(text, command=f"echo {text}"), CallTool("harbour", "note", {"q": text}, text)


KEY_ACROSS_PREVIEWS = Scenario(
    "key-across-previews",
    "The key lies across each place at which a command, its output, reasoning or a tool call may be cut.",
    Act(faults=(Play("turn", (*_previewed(_DENSE[0]), *_previewed(_DENSE[1])), name="previews"),)),
)


def previews_are_masked(run: Evidence) -> None:
    if is_text_log(run):
        raise NotApplicable("without `--json`, codex's log has no room for these items", enable=USE_JSON)
    expect_masked(run)


def output_is_masked(run: Evidence) -> None:
    if run.turns and not run.received("item/commandExecution/outputDelta"):
        raise NotApplicable("codex streams no command's output under this harness's settings")
    expect_masked(run)


add_scenario("redaction.echoed-secret", KEY_IN_PROGRESS, edition=2)
add_scenario("redaction.split-secret", KEY_ACROSS_OUTPUT_DELTAS, judge=output_is_masked, edition=2)
add_scenario("redaction.split-secret", KEY_ACROSS_PREVIEWS, judge=previews_are_masked, edition=2)
