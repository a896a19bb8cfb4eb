"""Runs that draw out as much of a harness's command lines and messages as it has."""

from pydantic import JsonValue

from ...model.scenario import PLAIN, Act, Scenario
from .._shared.planting import supplied

_OPTIONS: dict[str, JsonValue] = {
    "model": "gpt-5.5",
    "sandbox": "workspace-write",
    "policy": {"approval": "on-request", "reviewer": "user"},
    "mcp_servers": [supplied("tracker", "--verbose", TRACKER_REGION="north")],
    "disable_tools": ["subagents"],
}

EVERY_OPTION = Scenario(
    "every-option",
    "An ordinary turn with a model, sandbox, policy, server and disabled tool, where supported.",
    Act(offer=_OPTIONS),
)
EVERY_OPTION_RESUMED = Scenario(
    "every-option-resumed",
    "A session is resumed, with the options of `every-option` both times.",
    Act(offer=_OPTIONS, resumes=0),
    earlier=(EVERY_OPTION.act,),
)
ORDINARY_USE = (PLAIN, EVERY_OPTION, EVERY_OPTION_RESUMED)
