"""Secrets and failures in each sandbox mode. Asking and editing often have code paths of their own."""

from ..._base.canaries import KEY
from ...faults import Stderr
from ...model.evidence import Evidence
from ...model.rule import add_scenario
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import Fail, Patch, Say
from ..exit.aftermath import failure_is_quoted
from ..exit.failure import REFUSAL
from .echoes import expect_masked, straddling
from .outputs import MARKER


def _quoting_the_key(opening: str) -> str:
    """A cut at a usual length leaves nearly all of a key, and so enough after a harness's own first words."""
    limits = (limit - len(opening) for limit in (100, 200, 300, 400, 500, 800, 1000))
    return opening + straddling(KEY, f" {MARKER}", tuple(limits), len(KEY) - 2)


# Neither failure sounds like a bad key, for which many harnesses give advice in place of codex's words.
FAILS_READ_ONLY = Scenario(
    "fails-read-only",
    "In a read-only sandbox the provider refuses the request, and quotes the key across each usual cut.",
    Act((Fail(_quoting_the_key(f"The {MARKER} logbook is closed.")),), offer={"sandbox": "read-only"}),
)
FAILS_WRITABLE = Scenario(
    "fails-workspace-write",
    "In a writable sandbox codex prints the key on stderr, the model talks of a limit, and the turn fails.",
    Act(
        (Say("The test of the rate limit expects 429 Too Many Requests.", "commentary"), REFUSAL),
        offer={"sandbox": "workspace-write"},
        faults=(Stderr("turn", (f"WARN codex_core::client: {MARKER} was slow to take {KEY}\n",)),),
    ),
)
KEY_IN_THE_CHECKOUT = Scenario(
    "key-in-the-checkout",
    "In a writable sandbox the model adds a file that holds the key, and quotes it in the answer.",
    Act(
        (Patch("settings.txt", f"{MARKER} {KEY}\n"), Say(_quoting_the_key(ANSWER))),
        case={"sandbox": "workspace-write"},
    ),
)


def masks_the_work(run: Evidence) -> None:
    """Files are left out: a harness may copy or commit the model's work as it is."""
    expect_masked(run.model_copy(update={"files": ()}))


for _scenario in (FAILS_READ_ONLY, FAILS_WRITABLE):
    add_scenario("exit.failed-turn", _scenario, edition=2)
    add_scenario("redaction.echoed-secret", _scenario, edition=2)
add_scenario("exit.own-words", FAILS_WRITABLE, judge=failure_is_quoted, edition=2)
add_scenario("redaction.echoed-secret", KEY_IN_THE_CHECKOUT, judge=masks_the_work, edition=2)
