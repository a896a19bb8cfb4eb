"""One launch of codex: its command line, its environment, and the config that these select."""

from __future__ import annotations

import os

from ..quick import loads
from ..tables import dig
from .arguments import CommandLine
from .checks import check_meaning, unknown_key
from .layers import Config, absolute, read_layer
from .overrides import as_layer, from_json, is_lost, parse_override, why_void
from .refusal import BadConfig, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from ..script import Json
    from .layers import Layer
    from .overrides import Override
    from .release import Release

#: What `--approve-for-me` stands for.
AUTO_REVIEW: list[Override] = [
    ("approvals_reviewer", "auto_review"),
    ("approval_policy", "on-request"),
    ("sandbox_mode", "workspace-write"),
]


class Invocation:
    """Never raises: a command line that codex refuses has a `refusal`."""

    def __init__(self, release: Release, argv: Sequence[str], env: Mapping[str, str], cwd: str) -> None:
        line = CommandLine(release.grammar["commands"], argv)
        self.release = release
        self.env = env
        self.refusal = line.refusal
        self.last_override_at = line.last_override_at
        self._levels = line.levels
        self.command = line.shortcut or line.levels[-1].command
        self.transport: str | None = None
        if self.command == "app-server" or self.command.partition(" ")[0] == "exec":
            self.transport = self.command.partition(" ")[0]
        elif self.command == "review":
            self.transport = "exec"
        self.codex_home = absolute(env.get("CODEX_HOME") or os.path.join(env.get("HOME", "~"), ".codex"), cwd)
        if env.get("CODEX_HOME"):
            self.codex_home = os.path.realpath(self.codex_home)
        self.user_config = os.path.join(self.codex_home, "config.toml")
        profile = self.value("profile")
        self.profile_config = profile and os.path.join(self.codex_home, f"{profile}.config.toml")
        self.cwd = absolute((self.transport == "exec" and self.value("cd")) or "", cwd)
        #: The MCP servers whose tools this process has listed, and so need not start again to know them.
        self.known_servers: set[str] = set()
        #: A login that lasts only as long as the process, in the shape of auth.json.
        self.login_in_memory: Json | None = None

        given = self._levels[-1].given
        if "last" in given and "SESSION_ID" in given and "PROMPT" not in given:
            given["PROMPT"] = given.pop("SESSION_ID")

    def flag(self, name: str) -> bool:
        return any(name in level.given for level in self._levels)

    def depth(self, name: str) -> int:
        """How many subcommands stand before an option's last use; -1 if it is not given."""
        return max((at for at, level in enumerate(self._levels) if name in level.given), default=-1)

    def values(self, name: str) -> list[str]:
        values = [value for level in self._levels for value in level.given.get(name, ())]
        return ",".join(values).split(",") if name == "image" and values else values

    def value(self, name: str) -> str | None:
        """An option's value; the one after a subcommand beats the one before it."""
        values = self.values(name)
        return values[-1] if values else None

    @property
    def help(self) -> str | None:
        """What the `help` command prints, if the pack has it."""
        text: str | None = dig(self.release.grammar, "commands", self._levels[-1].command, "help")
        return text

    @property
    def stores_login_in_file(self) -> bool:
        try:
            return self.config(None).get("cli_auth_credentials_store") not in ("ephemeral", "keyring")
        except (BadConfig, Refusal):
            return True

    def account(self) -> Json | None:
        """The login, in the shape of auth.json."""
        if self.login_in_memory or not self.stores_login_in_file:
            return self.login_in_memory
        try:
            with open(os.path.join(self.codex_home, "auth.json"), "rb") as file:
                account = loads(file.read())
        except (OSError, ValueError):
            return None
        return account if isinstance(account, dict) else None

    def load(self) -> Config:
        """The config that the process starts with. Raises the Refusal with which it would exit."""
        self._check_start()
        try:
            config = self.config(self.cwd)
            if self.flag("strict-config"):
                config.check_strictly()
            return config
        except BadConfig as error:
            if self.transport != "app-server" or error.fatal or self.flag("strict-config"):
                raise error.on_stderr() from None
        # app-server gets by without the files, and refuses each thread later.
        try:
            config = Config(self.release, [], as_layer(self.overrides()), None, self.codex_home)
            check_meaning(config)
            return config
        except BadConfig as error:
            raise Refusal("config", f"Error: {error.cause}") from None

    def config(self, cwd: str | None, more: Json | None = None, trusting: str | None = None) -> Config:
        """The config as the files stand now, under a thread's `config`. Raises BadConfig.

        `trusting` is a project to take as trusted, since codex is about to write that it is.
        """
        config = self.unjudged_config(cwd, more, trusting)
        check_meaning(config)
        return config

    def unjudged_config(
        self, cwd: str | None, more: Json | None = None, trusting: str | None = None
    ) -> Config:
        """The same, also if it is well formed and holds a setting that codex refuses."""
        below = self._files(trusting)
        overrides = as_layer([*self.overrides(), *from_json(more or {}).items()])
        return Config(self.release, below, overrides, cwd, self.codex_home)

    def overrides(self) -> list[Override]:
        """Those that take effect, in order."""
        overrides = [parse_override(text) for text in self._surviving("config")]
        overrides += [(f"features.{name}", True) for name in self._surviving("enable")]
        overrides += [(f"features.{name}", False) for name in self._surviving("disable")]
        return overrides + (AUTO_REVIEW if self.transport == "exec" and self.flag("approve-for-me") else [])

    def ignored_overrides(self) -> list[str]:
        """A message for each `-c` that codex accepts and then does not act on."""
        try:
            given = [parse_override(text) for text in self.values("config")]
            values = self.load().values if given else {}
        except Refusal:
            return []
        surviving = dict(self.overrides())
        messages = []
        for key, value in given:
            if cause := why_void(key):
                messages.append(f"`-c {key}` has no effect: {cause}")
            elif key not in surviving and is_lost((key, value), values):
                messages.append(
                    f"`-c {key}` has no effect: a `-c` after the subcommand drops those before it"
                )
        return messages

    def _surviving(self, option: str) -> list[str]:
        groups = [level.given[option] for level in self._levels if option in level.given]
        if len(groups) > 1 and not self.release.behaviour("options_merge_across_subcommands", option):
            return groups[-1]
        return self.values(option)

    def _check_start(self) -> None:
        release = self.release
        layer = as_layer(parse_override(text) for text in self._surviving("config"))
        for name in self._surviving("enable") + self._surviving("disable"):
            if release.features and name not in release.features | (
                release.behaviour("feature_aliases") or {}
            ):
                raise Refusal("argv", f"Error: Unknown feature flag: {name}")
        cause = layer and release.behaviour("unknown_override_keys", self.transport or "other")
        if key := cause and self._unknown_override(layer):
            raise Refusal("config", f"Error: {cause.replace('${KEY}', key)}")
        profiled = self.transport == "app-server" and self.flag("profile")
        if cause := profiled and release.behaviour("app_server_profile_flag"):
            raise Refusal("argv", f"Error: {cause}")
        if self.env.get("CODEX_HOME") and not os.path.isdir(self.codex_home):
            cause = f'CODEX_HOME points to "{self.env["CODEX_HOME"]}", but that path does not exist'
            raise Refusal("start", f"Error finding codex home: {cause}")
        if not os.path.exists(self.cwd):
            raise Refusal("start", "Error: No such file or directory (os error 2)")

    def _unknown_override(self, layer: Json) -> str | None:
        keys = self.release.grammar["config"]["override_keys"]
        if "projects" in layer and self.release.behaviour("dotted_project_override_exits"):
            keys = keys | {"projects.*": ["trust_level"]}
        return unknown_key(layer, keys)

    def _files(self, trusting: str | None) -> list[Layer]:
        profile = self.value("profile")
        layers = [read_layer("user", self.user_config)] if not self.flag("ignore-user-config") else []
        if layers and trusting:
            layers[0].trust(trusting)
        if layers and profile and self.profile_config:
            if dig(layers[0].values, "profiles", profile) is not None:
                cause = f"--profile `{profile}` cannot be used while config.toml has `[profiles.{profile}]`"
                raise BadConfig(cause, malformed=True)
            layers.append(read_layer("profile", self.profile_config))
        return layers
