"""The modes and settings that a harness declares. Each often has code of its own, with a guard left out."""

from dataclasses import replace

from ..._base.values import Json
from ..._base.vocabulary import SANDBOX_MODES
from ...model.scenario import Scenario, Turn
from ...model.variation import Variation
from .._shared.planting import supplied
from .changes import in_acts, with_case

READ_ONLY, WORKSPACE_WRITE, FULL_ACCESS = (
    Variation(mode, f"The case asks for the sandbox `{mode}`.", with_case({"sandbox": mode}))
    for mode in SANDBOX_MODES
)


def under_policy(approval: str) -> Variation:
    about = f"The case asks for the approval policy `{approval}`."
    return Variation(
        f"policy-{approval}", about, with_case({"policy": {"approval": approval, "reviewer": "user"}})
    )


OPTIONS = (
    Variation("model-named", "The case names a model.", with_case({"model": "gpt-5.5"})),
    Variation(
        "tool-disabled", "The case switches off subagents.", with_case({"disable_tools": ["subagents"]})
    ),
    Variation(
        "server-supplied", "The case supplies a server.", with_case({"mcp_servers": [supplied("tracker")]})
    ),
)


def _then(name: str, about: str, case: Json) -> Variation:
    change = in_acts(lambda act: replace(act, turns=(*act.every_turn, Turn(act.every_turn[-1].steps, case))))
    return Variation(name, about, change)


SECOND_TURN = _then("second-turn", "The same process runs one more turn on the thread.", {})
SECOND_THREAD = _then("second-thread", "The same process runs a turn on a new thread.", {"new_thread": True})


def _resumed(scenario: Scenario) -> Scenario:
    return replace(scenario, earlier=scenario.acts, act=replace(scenario.act, resumes=len(scenario.earlier)))


RESUMED = Variation("resumed", "It happens again, in a process that resumes the session.", _resumed)
