"""Probes of when codex trusts a project, and of what a project or a home can make it run."""

import json
import shutil

from .client import Refused
from .lab import Lab
from .model import Json
from .registry import behaviour

WRITABLE = "workspace-write"


def _entry(lab: Lab, level: str) -> Json:
    return {"projects": {str(lab.workspace): {"trust_level": level}}}


@behaviour
def auto_trust(lab: Lab) -> Json:
    """Whether a thread with a writable sandbox marks its project as trusted, and so loads its config.

    Fix: mark the real path of the folder and each of its ancestors `untrusted` for the thread.
    """
    lab.exec("--sandbox", WRITABLE)
    under_exec = bool(lab.trust)
    lab.reset()
    lab.app_server().start(cwd=str(lab.workspace), sandbox=WRITABLE)
    return {"exec": under_exec, "app-server": bool(lab.trust)}


@behaviour
def auto_trust_outside_projects(lab: Lab) -> bool:
    """Whether that also happens to a folder with neither git nor `.codex`.

    Fix: mark the folder `untrusted` for the thread.
    """
    shutil.rmtree(lab.workspace / ".git")
    lab.app_server().start(cwd=str(lab.workspace), sandbox=WRITABLE)
    return bool(lab.trust)


@behaviour
def ignoring_user_config_overwrites_untrusted(lab: Lab) -> bool:
    """Whether `exec --ignore-user-config` with a writable sandbox turns `untrusted` into `trusted`.

    Fix: repeat the entry with `-c 'projects={…}'`, or use a private CODEX_HOME.
    """
    lab.configure(_entry(lab, "untrusted"))
    lab.exec("--ignore-user-config", "--sandbox", WRITABLE, *lab.offline_flags)
    return "trusted" in lab.trust.values()


@behaviour
def untrusted_project_instructions_sent(lab: Lab) -> bool:
    """Whether the model is sent the AGENTS.md of a project that is marked `untrusted`.

    Fix: if the harness relies on that file, read it and pass it as developer instructions.
    """
    lab.configure(_entry(lab, "untrusted"))
    lab.write(lab.workspace / "AGENTS.md", "Mind the lighthouse.")
    lab.exec()
    return "Mind the lighthouse." in json.dumps(lab.request.body)


@behaviour
def dotted_project_override_exits(lab: Lab) -> bool:
    """Whether `-c projects."/a.b".trust_level=…`, which never takes effect, also makes `exec` exit.

    Fix: pass `-c 'projects={"/a.b"={trust_level="untrusted"}}'`.
    """
    return bool(lab.objection("exec", "-c", 'projects."/a.b".trust_level="untrusted"', "hello"))


@behaviour
def project_hooks_run(lab: Lab) -> Json:
    """Whether a trusted project's hooks run, by default and when bypassing hook trust.

    Fix: keep the project untrusted, or switch off the feature `hooks`.
    """
    marker = lab.root / "hook-ran"
    hook = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch '{marker}'"}]}]}}
    ran = {}
    for how, config in {"by default": {}, "bypassing": {"bypass_hook_trust": True}}.items():
        lab.reset(_entry(lab, "trusted"))
        lab.write(lab.workspace / ".codex/hooks.json", json.dumps(hook))
        client = lab.app_server()
        client.turn(client.start(config=config))
        ran[how] = marker.exists()
    return ran


@behaviour
def config_read_loads_own_project(lab: Lab) -> bool:
    """Whether `config/read` with no `cwd` fails when the project that codex runs in has a broken config.

    Fix: pass the thread's `cwd` to `config/read`, and handle an error reply.
    """
    lab.configure(_entry(lab, "trusted"))
    lab.write(lab.workspace / ".codex/config.toml", {"sandbox_mode": "nonsense"})
    client = lab.app_server()
    try:
        client.call("config/read")
    except Refused:
        return True
    return False


@behaviour
def disabling_unknown_server_refuses_thread(lab: Lab) -> bool:
    """Whether `enabled = false` for an MCP server that no layer defines refuses the thread.

    Fix: disable only the names that `config/read` gives for the thread's folder, read anew each time.
    """
    client = lab.app_server()
    try:
        client.start(config={"mcp_servers": {"gone": {"enabled": False}}})
    except Refused:
        return True
    return False
