"""The steps that are recorded. Their values are unlike anything else in a frame, so each can be found."""

import json
from itertools import count
from typing import Any, get_args

from ...fake_servers.codex.tools import quote
from ...steps import AskPermissions, AskUser, CallTool, Fail, Patch, Shell, Step
from ..cutter import EXIT_CODE

TEXT = "Sample text."
MESSAGE = 'Sample "message".'
MODEL = "sample-model"
SERVER = "sampleserver"
CAUSES = get_args(Fail.__annotations__["cause"])
#: For the user's config: a server whose tools need approval, or with the second line do not.
SERVER_TABLE = f'[mcp_servers.{SERVER}]\ncommand = "${{WITNESS}}"\nargs = ["{SERVER}"]\n'
APPROVED = 'default_tools_approval_mode = "approve"\n'

_OUTPUT = "sample-output"
_PRINT = f"printf %s {_OUTPUT}"


class Samples:
    def __init__(self) -> None:
        self._files = count(1)

    def step(self, template: str) -> Step:
        """The tool step for a template's name, such as `escalate.accept.failing`."""
        kind, failing = template.partition(".")[0], template.endswith(".failing")
        if kind in ("shell", "escalate"):
            command = f"{_PRINT}; exit {EXIT_CODE}" if failing else _PRINT
            return Shell(_OUTPUT, EXIT_CODE * failing, escalate=kind == "escalate", command=command)
        if kind == "patch":
            return Patch(f"sample-{next(self._files)}.txt", "sample-line\n")
        if kind == "mcp":
            return CallTool(SERVER, "sampletool", {"sample": "argument"}, "sample-result")
        return AskPermissions(TEXT) if kind == "permissions" else AskUser(TEXT)


def values_of(step: Step, cwd: str) -> dict[str, Any]:
    """What a step puts into frames, by slot."""
    match step:
        case Shell(command=str(command)):
            return {"COMMAND": command, "QUOTED_COMMAND": quote(command), "OUTPUT": step.output}
        case Patch():
            return {"FILE": f"{cwd}/{step.path}", "FILE_TEXT": step.text}
        case CallTool():
            return {
                "SERVER": step.server,
                "TOOL": step.tool,
                "ARGUMENTS": step.arguments,
                "RESULT": step.result,
            }
        case Fail():
            return {"MESSAGE": step.message, "ESCAPED_MESSAGE": json.dumps(step.message)[1:-1]}
    return {"TEXT": TEXT}
