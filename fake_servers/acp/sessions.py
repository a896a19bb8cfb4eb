"""Sessions: their choices, and the history that lets another process load them."""

from __future__ import annotations

import os

from ..quick import dumps, loads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json, Script
    from .templates import Templates


def new_id() -> str:
    digits = os.urandom(16).hex()
    return "-".join(digits[start:end] for start, end in ((0, 8), (8, 12), (12, 16), (16, 20), (20, 32)))


def offered(option: Json) -> list[str]:
    """The values of a config option, which may stand in groups."""
    return [choice["value"] for entry in option["options"] for choice in entry.get("options", [entry])]


class Session:
    def __init__(self, script: Script, templates: Templates, id: str, cwd: str) -> None:
        self.id = id
        self.cwd = cwd
        self._options = {option["id"]: option for option in templates.result("session/new")["configOptions"]}
        #: The value of each config option, of which `mode` is one.
        self.choices = {id: option["currentValue"] for id, option in self._options.items()}
        self.choose("mode", os.environ.get("INITIAL_AGENT_MODE"))
        self._path = os.path.join(script.state, f"acp-{id.encode(errors='replace').hex()[:200]}.jsonl")

    def choose(self, option: object, value: object) -> bool:
        """Set a config option, and say whether the agent offers that value."""
        known = (
            isinstance(option, str) and option in self._options and value in offered(self._options[option])
        )
        if known:
            self.choices[option] = value
        return known

    def shown_in(self, frame: Json) -> Json:
        """A frame that was recorded in another session, with the choices of this one."""
        body = frame.get("result") or frame.get("params", {}).get("update") or {}
        for option in body.get("configOptions", ()):
            option["currentValue"] = self.choices[option["id"]]
        if "modes" in body:
            body["modes"]["currentModeId"] = self.choices["mode"]
        return frame

    def remember(self, kind: str, text: str) -> None:
        with open(self._path, "a") as file:
            file.write(dumps([kind, text]) + "\n")

    def history(self) -> list[list[str]]:
        """The kind of update and the text of each message so far. As in codex, no turn means no session."""
        try:
            with open(self._path) as file:
                return [loads(line) for line in file]
        except FileNotFoundError:
            return []
