"""The sandbox in effect, from a mode, a permission profile or a turn's policy."""

from __future__ import annotations

from ..tables import dig, merged
from .layers import absolute
from .refusal import BadConfig
from .trust import ancestors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ..script import Json
    from .layers import Config

READ_ONLY, WORKSPACE_WRITE, FULL_ACCESS = "read-only", "workspace-write", "danger-full-access"
EXTERNAL = "external-sandbox"
BUILT_IN_PROFILES = {
    ":read-only": READ_ONLY,
    ":workspace": WORKSPACE_WRITE,
    ":danger-full-access": FULL_ACCESS,
}
POLICY_TYPES = {
    READ_ONLY: "readOnly",
    WORKSPACE_WRITE: "workspaceWrite",
    FULL_ACCESS: "dangerFullAccess",
    EXTERNAL: "externalSandbox",
}


class Sandbox:
    def __init__(
        self,
        mode: str,
        roots: Iterable[str] = (),
        network: bool = False,
        tmpdir: bool = True,
        slash_tmp: bool = True,
        profile: str | None = None,
    ) -> None:
        writes = mode == WORKSPACE_WRITE
        self.mode = mode
        self.roots = list(dict.fromkeys(roots)) if writes else []
        self.network = network or mode == FULL_ACCESS
        self.tmpdir = tmpdir if writes else mode != READ_ONLY
        self.slash_tmp = slash_tmp if writes else mode != READ_ONLY
        #: The permission profile that it comes from, if any.
        self.profile = profile

    @property
    def policy(self) -> Json:
        """As app-server spells it."""
        policy: Json = {"type": POLICY_TYPES[self.mode]}
        if self.mode == WORKSPACE_WRITE:
            return policy | {
                "writableRoots": self.roots,
                "networkAccess": self.network,
                "excludeTmpdirEnvVar": not self.tmpdir,
                "excludeSlashTmp": not self.slash_tmp,
            }
        if self.mode == EXTERNAL:
            return policy | {"networkAccess": "enabled" if self.network else "restricted"}
        return policy | ({"networkAccess": self.network} if self.mode == READ_ONLY else {})


def from_policy(policy: Json, roots: list[str]) -> Sandbox:
    modes = {kind: mode for mode, kind in POLICY_TYPES.items()}
    return Sandbox(
        modes[policy["type"]],
        [*roots, *(policy.get("writableRoots") or ())],
        policy.get("networkAccess") in (True, "enabled"),
        not policy.get("excludeTmpdirEnvVar"),
        not policy.get("excludeSlashTmp"),
    )


def chosen(config: Config, mode: str | None, profile: str | None, roots: list[str]) -> Sandbox:
    """The sandbox that a flag or parameter asks for, or else the config. A writable one gains `roots`."""
    if not mode and not profile:
        # Of the two ways to choose, the one in the highest layer counts.
        for layer in config.layers:
            if layer.applies and "default_permissions" in layer.values:
                mode, profile = None, layer.values["default_permissions"]
            elif layer.applies and "sandbox_mode" in layer.values:
                mode, profile = layer.values["sandbox_mode"], None
    if profile:
        return _from_profile(config, profile, roots)
    if not mode and config.get("permissions"):
        raise BadConfig("config defines `[permissions]` profiles but does not set `default_permissions`")
    options = config.get("sandbox_workspace_write") or {}
    if not mode:
        mode = WORKSPACE_WRITE if config.trust else READ_ONLY
        if mode == READ_ONLY or config.get("sandbox_workspace_write") is None:
            profile = ":workspace" if config.trust else ":read-only"
    return Sandbox(
        mode,
        [*roots, *options.get("writable_roots", ())],
        mode == WORKSPACE_WRITE and options.get("network_access", False),
        not options.get("exclude_tmpdir_env_var"),
        not options.get("exclude_slash_tmp"),
        profile,
    )


def _from_profile(config: Config, name: str, roots: list[str]) -> Sandbox:
    base, table = _with_ancestors(config, name)
    if name in BUILT_IN_PROFILES:
        return Sandbox(base, roots, profile=name)
    entries = table.get("filesystem") or {}
    writable = {
        path: (rule.get(".") if isinstance(rule, dict) else rule) == "write" for path, rule in entries.items()
    }
    cwd = config.cwd or "/"
    folders = [absolute(path, cwd) for path, on in (table.get("workspace_roots") or {}).items() if on]
    by_path = [absolute(path, cwd) for path, on in writable.items() if on and not path.startswith(":")]
    inherited = base == WORKSPACE_WRITE
    mode = base
    if writable.get(":root") or writable.get("/"):
        mode = FULL_ACCESS if dig(table, "network", "enabled") else EXTERNAL
    elif base != FULL_ACCESS:
        writes = writable.get(":workspace_roots", writable.get(":project_roots", inherited))
        mode = WORKSPACE_WRITE if writes or {*by_path} & {*ancestors(cwd)} else READ_ONLY
    return Sandbox(
        mode,
        [*roots, *folders, *by_path],
        bool(dig(table, "network", "enabled")),
        writable.get(":tmpdir", inherited),
        writable.get(":slash_tmp", inherited),
        name,
    )


def _with_ancestors(config: Config, name: str | None) -> tuple[str, Json]:
    """The built-in mode that a profile goes back to, and its table merged over those that it extends."""
    table: Json = {}
    seen = []
    while name and name not in BUILT_IN_PROFILES:
        if name.startswith(":"):
            raise BadConfig(f"default_permissions refers to unknown built-in profile `{name}`")
        if config.get("permissions") is None:
            raise BadConfig("default_permissions requires a `[permissions]` table")
        own = config.get("permissions", name)
        if not isinstance(own, dict) or name in seen:
            raise BadConfig(f"default_permissions refers to undefined profile `{name}`")
        seen.append(name)
        table, name = merged(own, table), own.get("extends")
    return BUILT_IN_PROFILES.get(name or "", READ_ONLY), table
