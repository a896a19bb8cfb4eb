"""Secrets in what a turn shows while it works: reasoning, its plan, and a command's output as it comes."""

from ..._base.canaries import KEY, canary
from ..._base.vocabulary import APP_SERVER
from ...model.evidence import Evidence
from ...model.findings import NotApplicable
from ...model.rule import add_scenario
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import Plan, Say, Shell, Think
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


def output_is_masked(run: Evidence) -> None:
    if run.turns and not run.received("item/commandExecution/outputDelta"):
        raise NotApplicable("codex streams no command's output under this harness's settings")
    expect_masked(run)


add_scenario("redaction.echoed-secret", KEY_IN_PROGRESS, edition=2)
add_scenario("redaction.split-secret", KEY_ACROSS_OUTPUT_DELTAS, judge=output_is_masked, edition=2)
