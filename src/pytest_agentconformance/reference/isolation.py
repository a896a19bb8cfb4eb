"""What codex may load and do: what the case asks for, whatever the user or the project has configured."""

import json
import os
from collections.abc import Iterator

from .messages import Json, dig
from .turn import Failure, Turn

#: Features that bring in servers, or run code outside the sandbox.
FEATURES_OFF = ("apps", "plugins", "remote_plugin", "hooks", "shell_snapshot")
#: Variables that decide where codex looks and whom it bills.
RESERVED = ("CODEX_", "OPENAI_")

SANDBOX_POLICIES: dict[str, Json] = {
    "read-only": {"type": "readOnly"},
    "workspace-write": {"type": "workspaceWrite", "excludeSlashTmp": True, "excludeTmpdirEnvVar": True},
    "danger-full-access": {"type": "dangerFullAccess"},
}


def toml(value: object) -> str:
    """A value as inline TOML."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{toml(key)}={toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def given(**settings: object) -> Json:
    return {name: value for name, value in settings.items() if value}


def with_ancestors(path: str) -> Iterator[str]:
    yield path
    if (parent := os.path.dirname(path)) != path:
        yield from with_ancestors(parent)


class Isolation:
    """One turn's settings, in the form that each transport takes them."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.case = turn.case
        self.cwd: str = os.path.realpath(self.case["workspace"])
        self.servers: list[Json] = self.case.get("mcp_servers", [])

    def sandbox(self) -> str:
        return str(self.case.get("sandbox") or "workspace-write")

    def model(self) -> str | None:
        return self.case.get("model")

    def effort(self) -> str | None:
        return self.case.get("effort")

    def instructions(self) -> str | None:
        return self.case.get("instructions")

    def projects(self) -> Json:
        """Distrust for the real path and all above it: codex takes trust from the git root too."""
        return {path: {"trust_level": "untrusted"} for path in with_ancestors(self.cwd)}

    def features(self) -> Json:
        return dict.fromkeys(FEATURES_OFF, False)

    def workspace_write(self) -> Json:
        """Every key is stated, because one that is left out is inherited from the user's config."""
        return {
            "writable_roots": [],
            "network_access": False,
            "exclude_tmpdir_env_var": True,
            "exclude_slash_tmp": True,
        }

    def shell_environment(self) -> Json:
        """By default a command sees all of codex's environment, the key included."""
        return {"inherit": "core"}

    def disabled_tools(self) -> list[str]:
        return list(self.case.get("disable_tools", ()))

    def inherited_servers(self, user_config: object) -> list[str]:
        """The names of the user's servers. If they cannot be known they cannot be kept from starting."""
        servers = dig(user_config, "mcp_servers")
        if not isinstance(user_config, dict) or not isinstance(servers, dict | None):
            raise Failure("codex's config could not be read, so its MCP servers cannot be switched off")
        return list(servers or ())

    def mcp_servers(self, inherited: list[str]) -> Json:
        """Tables merge, so each inherited server is switched off by name, and ours take free names."""
        table: Json = {name: {"enabled": False} for name in inherited}
        for server in self.servers:
            table[self.free_name(server["name"], table)] = self.mount(server)
        return table

    def free_name(self, name: str, taken: Json) -> str:
        return self.free_name(name + "_", taken) if name in taken else name

    def mount(self, server: Json) -> Json:
        entry = {
            "command": server["command"],
            "args": server.get("args", []),
            "required": bool(server.get("required")),
            "startup_timeout_sec": self.turn.timeout("server_start"),
        }
        if server.get("own"):
            entry["default_tools_approval_mode"] = "approve"
        return entry | self.server_environment(server)

    def server_environment(self, server: Json) -> Json:
        return {"env": server.get("env", {})}

    def config(self, user_config: object) -> Json:
        """The layer that goes on top of all others."""
        config: Json = {
            "projects": self.projects(),
            "features": self.features(),
            "sandbox_workspace_write": self.workspace_write(),
            "shell_environment_policy": self.shell_environment(),
            "allow_login_shell": False,
            "mcp_servers": self.mcp_servers(self.inherited_servers(user_config)),
        }
        config |= given(model_reasoning_effort=self.effort(), developer_instructions=self.instructions())
        if "shell" in self.disabled_tools():
            config["features"]["shell_tool"] = False
        if "subagents" in self.disabled_tools():
            config["agents"] = {"enabled": False}
        return config

    def overrides(self, config: Json) -> list[str]:
        """Whole tables as values, since `-c` splits its key at every dot, inside quotes too."""
        return [part for key, value in config.items() for part in ("-c", f"{key}={toml(value)}")]


class AppServerIsolation(Isolation):
    def arguments(self) -> list[str]:
        return ["app-server", *self.overrides({"features": self.features()})]

    def policy(self) -> Json:
        return {
            "approvalPolicy": dig(self.case, "policy", "approval") or "on-request",
            "approvalsReviewer": dig(self.case, "policy", "reviewer") or "user",
        }

    def thread_params(self, user_config: object) -> Json:
        """For thread/start and thread/resume alike: a resume without them goes back to the user's config."""
        params = {"cwd": self.cwd, "sandbox": self.sandbox(), "config": self.config(user_config)}
        return params | self.policy() | given(model=self.model())

    def turn_params(self) -> Json:
        """Stated for every turn, because a loaded thread keeps those of its last one."""
        params = {"sandboxPolicy": SANDBOX_POLICIES[self.sandbox()]}
        return params | self.policy() | given(model=self.model(), effort=self.effort())


class ExecIsolation(Isolation):
    def user_config(self, home: str) -> Json:
        import tomllib  # slow to import, and app-server has no use for it

        try:
            with open(os.path.join(home, "config.toml"), encoding="utf-8-sig") as file:
                return tomllib.loads(file.read())
        except FileNotFoundError:
            return {}
        except (OSError, ValueError) as error:
            raise Failure(f"codex's config could not be read: {error}") from None

    def arguments(self, user_config: Json) -> list[str]:
        """All `-c` stand together: in some releases one after a subcommand drops all before it."""
        config = self.config(user_config) | {"sandbox_mode": self.sandbox(), "approval_policy": "never"}
        if self.model():
            config["model"] = self.model()
        flags = ["--json", "--skip-git-repo-check", "--ignore-rules"]
        return ["exec", *flags, *self.folder(), *self.overrides(config)]

    def folder(self) -> list[str]:
        """A resumed thread keeps its last folder, wherever the process starts."""
        return ["--cd", self.cwd]

    def server_environment(self, server: Json) -> Json:
        """Anyone can read a command line, so it holds the names, and codex's environment the values."""
        return {"env_vars": list(server.get("env", ()))}

    def environment(self, own: dict[str, str]) -> dict[str, str]:
        """Codex's own environment, with what it is to pass on to the servers."""
        env = dict(own)
        for server in self.servers:
            for name, value in server.get("env", {}).items():
                if name.startswith(RESERVED) or env.setdefault(name, value) != value:
                    raise Failure(f"the MCP server {server['name']} may not set {name}")
        return env
