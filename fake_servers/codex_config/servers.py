"""The MCP servers of a thread, and whether each can start."""

from __future__ import annotations

import os

from ..quick import dumps
from ..tables import dig

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from .invocation import Invocation


class Server:
    """An enabled server. Making one counts as starting it, for whether the next of its kind is lazy."""

    def __init__(self, call: Invocation, name: str, table: Json, cwd: str, may_wait: bool) -> None:
        self.name = name
        self.command: str | None = table.get("command")
        self.url: str | None = table.get("url")
        self.args: list[str] = table.get("args", [])
        self.required: bool = table.get("required", False)
        passed = [str(dig(entry, "name") or entry) for entry in table.get("env_vars", ())]
        passed += call.release.behaviour("server_environment") or ()
        #: As the process gets it.
        self.env: dict[str, str] = {key: call.env[key] for key in passed if key in call.env} | table.get(
            "env", {}
        )
        self._table = table
        folder = os.path.join(cwd, table.get("cwd", ""))
        #: Why it cannot start.
        self.error = self._obstacle(call, folder)

        identity = dumps([name, self.command, self.args, self.env, self.url, folder], sort_keys=True)
        #: Whether it starts only at its first tool call.
        self.lazy = may_wait and not self.required and identity in call.known_servers
        self.lazy = self.lazy and bool(call.release.behaviour("lazy_servers"))
        if self.command and not self.error:
            call.known_servers.add(identity)

    def offers(self, tool: str | None) -> bool:
        listed = tool in self._table.get("enabled_tools", [tool])
        return listed and not self.error and tool not in self._table.get("disabled_tools", ())

    def approves(self, tool: str | None) -> bool:
        own = dig(self._table, "tools", tool or "", "approval_mode")
        return bool((own or self._table.get("default_tools_approval_mode")) == "approve")

    def _obstacle(self, call: Invocation, folder: str) -> str | None:
        import re

        pattern = call.release.behaviour("server_name_pattern")
        if pattern and not re.fullmatch(pattern, self.name):
            return f"Invalid MCP server name '{self.name}': must match pattern {pattern}"
        if self.command is None:
            variable = self._table.get("bearer_token_env_var")
            unset = variable and not call.env.get(variable)
            return (
                f"Environment variable {variable} for MCP server '{self.name}' is not set" if unset else None
            )
        places = [""] if os.sep in self.command else os.get_exec_path(self.env)
        found = [
            path for place in places if os.path.exists(path := os.path.join(folder, place, self.command))
        ]
        if not found or not os.path.isdir(folder):
            return "No such file or directory (os error 2)"
        runs = any(os.path.isfile(path) and os.access(path, os.X_OK) for path in found)
        return None if runs else "Permission denied (os error 13)"
