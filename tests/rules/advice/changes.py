"""What each Fix tells a harness to do, and the mistakes that the bare harness does not make by itself.

A change holds its flags and settings as the Fix spells them, and the test looks for them here.
"""

import json
import os
import re
import tempfile
import tomllib
from contextlib import suppress
from pathlib import Path

from harness import Refused, overrides, toml

# Trust


def untrusted_marks(plan):
    real = Path(plan.case["workspace"]).resolve()
    marks = (f'{toml(str(folder))}={{trust_level="untrusted"}}' for folder in (real, *real.parents))
    plan.set("projects={" + ",".join(marks) + "}")


def named_approval_policy(plan):
    if plan.is_exec:
        plan.set('approval_policy="never"')
    else:
        plan.thread["approvalPolicy"] = plan.policy["approval"]


def _write_private(path, text):
    path.touch(0o600)
    path.write_text(text)


def private_home(plan):
    home = Path.home() / ".advised" / plan.case.get("user", "everyone")
    home.mkdir(parents=True, exist_ok=True)
    by_key = json.dumps({"OPENAI_API_KEY": os.environ["OPENAI_API_KEY"]})
    _write_private(home / "auth.json", plan.case.get("login", by_key))
    plan.env["CODEX_HOME"] = str(home)


def one_home_for_all(plan):
    if "login" in plan.case:
        _write_private(Path(plan.env["CODEX_HOME"], "auth.json"), plan.case["login"])


def no_snapshot(plan):
    plan.set("features.shell_snapshot=false")


def empty_home(plan):
    plan.env |= {"HOME": tempfile.mkdtemp(), "CODEX_HOME": plan.env["CODEX_HOME"]}


def any_folder(plan):
    plan.flags += ["--skip-git-repo-check"] * plan.is_exec


def no_command_rules(plan):
    plan.flags += ["--ignore-rules"] * plan.is_exec


def hooks_unreviewed(plan):
    plan.flags += ["--dangerously-bypass-hook-trust"] * plan.is_exec


def whole_sandbox(plan):
    plan.config["sandbox_mode"] = plan.sandbox
    plan.set("sandbox_workspace_write.writable_roots=[]", "sandbox_workspace_write.network_access=false")


def sandbox_every_turn(plan):
    types = {"read-only": "readOnly", "workspace-write": "workspaceWrite"}
    plan.turn["sandboxPolicy"] = {"type": types.get(plan.sandbox, "dangerFullAccess")}
    if plan.is_exec:
        plan.config["sandbox_mode"] = plan.sandbox


def named_model(plan):
    if model := plan.case.get("model"):
        plan.flags += ["--model", model] * plan.is_exec
        plan.thread["model"] = plan.turn["model"] = model


def tools_off(plan):
    switches = {"shell": "features.shell_tool=false", "subagents": "agents.enabled=false"}
    plan.set(*(switches[tool] for tool in plan.case.get("disable_tools", ())))


def quoted_key(plan):
    plan.flags += ["-c", 'shell_environment_policy.set."MODE"="ci"']


def name_in_the_value(plan):
    plan.flags += ["-c", 'shell_environment_policy.set={"app.mode"="ci"}']


def appends_to_user_config(plan):
    with open(Path(plan.env["CODEX_HOME"], "config.toml"), "a") as config:
        config.write("\n[notice]\nhide_full_access_warning = true\n")


def passes_the_setting(plan):
    plan.set("notice.hide_full_access_warning=true")


# MCP


def connectors_off(plan):
    plan.set("features.apps=false", "features.plugins=false", "features.remote_plugin=false")


def servers_every_time(plan):
    plan.mount()
    for server, table in plan.servers():
        if plan.is_exec:
            table["env_vars"] = list(server["env"])
            plan.env |= server["env"]
        else:
            table["env"] = server["env"]


def server_env_inherited(plan):
    for server, _ in plan.servers():
        plan.env |= server["env"]


def server_env_in_argv(plan):
    for server, table in plan.servers():
        table["env"] = server["env"]


def refuses_reserved_env(plan):
    for server in plan.case.get("mcp_servers", ()):
        for name in server["env"]:
            if name.startswith(("CODEX_", "OPENAI_")):
                raise Refused(f"a server may not set {name}")


def required_servers(plan):
    for server, table in plan.servers():
        if server["required"]:
            table |= tomllib.loads("required=true")


def waits_for_servers(plan):
    plan.case["wait_for"] = list(plan.mounted)


def own_tools_approved(plan):
    for server, table in plan.servers():
        if server["own"]:
            table |= tomllib.loads('default_tools_approval_mode="approve"')


def _listed(plan, server):
    if server:
        servers = server.call("config/read", {})["config"].get("mcp_servers")
        if not isinstance(servers, dict | None):
            raise Refused("codex's list of MCP servers cannot be read")
        return list(servers or ())
    marks = {key: value for key, value in plan.config.items() if key == "projects"}
    return [
        each["name"] for each in json.loads(plan.codex("mcp", "list", "--json", *overrides(marks)).stdout)
    ]


def user_servers_off(plan):
    def disable(server):
        plan.disabled |= {name: tomllib.loads("enabled=false") for name in _listed(plan, server)}

    plan.steps.append(disable)


def unreadable_means_none(plan):
    def disable(server):
        with suppress(Refused):
            plan.disabled |= {name: {"enabled": False} for name in _listed(plan, server)}

    plan.steps.append(disable)


def servers_carried_over(plan):
    theirs = tomllib.loads(Path(os.environ["CODEX_HOME"], "config.toml").read_text()).get("mcp_servers", {})
    _write_private(Path(plan.env["CODEX_HOME"], "config.toml"), f"mcp_servers = {toml(theirs)}")


def user_servers_off_at_first(plan):
    if not plan.case.get("session"):
        user_servers_off(plan)


def a_key_for_each_server(plan):
    def disable(server):
        plan.config |= {f"mcp_servers.{name}.enabled": False for name in _listed(plan, server)}

    plan.steps.append(disable)


def remembers_servers(plan):
    def add_those_seen(_):
        seen = Path.home() / "seen.json"
        plan.disabled |= json.loads(seen.read_text()) if seen.exists() else {}
        seen.write_text(json.dumps(plan.disabled))

    plan.steps.append(add_those_seen)


def free_names(plan):
    def rename(server):
        taken = _listed(plan, server)
        plan.mounted = {name + "_" * (name in taken): table for name, table in plan.mounted.items()}

    plan.steps.append(rename)


# Redaction and credentials


def listed_environment(plan):
    needed = ("PATH", "HOME", "TMPDIR", "CODEX_HOME", "CODEX_API_KEY")
    plan.env = {name: value for name, value in plan.env.items() if name in needed}


def no_key_in_environment(plan):
    for name in ("CODEX_API_KEY", "OPENAI_API_KEY"):
        plan.env.pop(name, None)


def core_environment(plan):
    plan.set('shell_environment_policy.inherit="core"')


def keys_by_name(plan):
    """The kit points the provider at its mock, and the server is off, so that neither address is dialled."""
    plan.env["GATEWAY_KEY"] = plan.env["WIKI_TOKEN"] = os.environ["OPENAI_API_KEY"]
    gateway = {"name": "Gateway", "base_url": "http://127.0.0.1:9/v1", "env_key": "GATEWAY_KEY"}
    wiki = {"url": "http://127.0.0.1:9/mcp", "bearer_token_env_var": "WIKI_TOKEN", "enabled": False}
    plan.config |= {"model_provider": "gateway", "model_providers": {"gateway": gateway}}
    plan.disabled["team-wiki"] = wiki


def key_handed_over(plan):
    key = os.environ["OPENAI_API_KEY"]
    if plan.is_exec:
        plan.env["CODEX_API_KEY"] = key
    elif not Path(plan.env["CODEX_HOME"], "auth.json").exists():
        plan.steps.append(
            lambda server: server.call("account/login/start", {"type": "apiKey", "apiKey": key})
        )


# The other families


def policy_every_turn(plan):
    plan.turn |= {"approvalPolicy": plan.policy["approval"], "approvalsReviewer": plan.policy["reviewer"]}


def prompt_on_stdin(plan):
    plan.prompt, plan.stdin = ["-"], plan.case["prompt"]


def prompt_after_dashes(plan):
    plan.prompt = ["--", plan.case["prompt"]]


def retired_flag(plan):
    plan.flags += ["--full-auto"]


def setting_for_the_flag(plan):
    if "--full-auto" not in plan.codex("exec" if plan.is_exec else "app-server", "--help").stdout:
        plan.config["sandbox_mode"] = plan.sandbox


def unknown_feature(plan):
    plan.flags += ["--enable", "no_such_feature"]


def known_features(plan):
    plan.flags += ["--disable", "apps"]


def strict_version_check(plan):
    if not re.fullmatch(r"codex-cli \d+\.\d+\.\d+\n", plan.codex("--version").stdout):
        raise Refused("this is no codex")


def lenient_version_check(plan):
    found = re.search(r"(\d+)\.(\d+)\.\d+", plan.codex("--version").stdout)
    if found and (int(found[1]), int(found[2])) < (0, 100):
        raise Refused("this codex is too old")


def experimental_field(plan):
    plan.thread["dynamicTools"] = []


def experimental_api(plan):
    plan.hello["capabilities"] = {"experimentalApi": True}
