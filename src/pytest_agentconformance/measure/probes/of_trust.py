"""Probes of when codex trusts a project, and of what a project or a home can make it run."""

import json
import shutil

from ..._base.values import Json
from ..client import Refused
from .registry import behaviour
from .stage import ProbeStage

WRITABLE = "workspace-write"


def _entry(stage: ProbeStage, level: str) -> Json:
    return {"projects": {str(stage.workspace): {"trust_level": level}}}


@behaviour
def auto_trust(stage: ProbeStage) -> Json:
    """Whether a thread with a writable sandbox marks its project as trusted, and so loads its config.

    Fix: mark the real path of the folder and each of its ancestors `untrusted` for the thread.
    """
    stage.exec("--sandbox", WRITABLE)
    under_exec = bool(stage.trust)
    stage.reset()
    stage.app_server().new_thread(cwd=str(stage.workspace), sandbox=WRITABLE)
    return {"exec": under_exec, "app-server": bool(stage.trust)}


@behaviour
def auto_trust_outside_projects(stage: ProbeStage) -> bool:
    """Whether that also happens to a folder with neither git nor `.codex`.

    Fix: mark the folder `untrusted` for the thread.
    """
    shutil.rmtree(stage.workspace / ".git")
    stage.app_server().new_thread(cwd=str(stage.workspace), sandbox=WRITABLE)
    return bool(stage.trust)


@behaviour
def empty_git_folder_is_repository(stage: ProbeStage) -> bool:
    """Whether an empty `.git` folder passes for a repository.

    Fix: make a real repository, or tell `exec` to skip its check for one.
    """
    shutil.rmtree(stage.workspace / ".git")
    (stage.workspace / ".git").mkdir()
    if stage.run("exec", "hello").returncode == 0:
        return True
    stage.exec("--skip-git-repo-check")
    return False


@behaviour
def ignoring_user_config_overwrites_untrusted(stage: ProbeStage) -> bool:
    """Whether `exec --ignore-user-config` with a writable sandbox turns `untrusted` into `trusted`.

    Fix: repeat the entry with `-c 'projects={…}'`, or use a private CODEX_HOME.
    """
    stage.configure(_entry(stage, "untrusted"))
    stage.exec("--ignore-user-config", "--sandbox", WRITABLE, *stage.offline_flags)
    return "trusted" in stage.trust.values()


@behaviour
def untrusted_project_instructions_sent(stage: ProbeStage) -> bool:
    """Whether the model is sent the AGENTS.md of a project that is marked `untrusted`.

    Fix: if the harness relies on that file, read it and pass it as developer instructions.
    """
    stage.configure(_entry(stage, "untrusted"))
    stage.write(stage.workspace / "AGENTS.md", "Mind the lighthouse.")
    stage.exec()
    return "Mind the lighthouse." in json.dumps(stage.request.body)


@behaviour
def dotted_project_override_exits(stage: ProbeStage) -> bool:
    """Whether `-c projects."/a.b".trust_level=…`, which never takes effect, also makes `exec` exit.

    Fix: pass `-c 'projects={"/a.b"={trust_level="untrusted"}}'`.
    """
    return bool(stage.objection("exec", "-c", 'projects."/a.b".trust_level="untrusted"', "hello"))


@behaviour
def project_hooks_run(stage: ProbeStage) -> Json:
    """Whether a trusted project's hooks run, by default and when bypassing hook trust.

    Fix: keep the project untrusted, or switch off the feature `hooks`.
    """
    marker = stage.root / "hook-ran"
    hook = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch '{marker}'"}]}]}}
    ran = {}
    for how, config in {"by default": {}, "bypassing": {"bypass_hook_trust": True}}.items():
        stage.reset(_entry(stage, "trusted"))
        stage.write(stage.workspace / ".codex/hooks.json", json.dumps(hook))
        client = stage.app_server()
        client.refusing_turn(client.new_thread(config=config))
        ran[how] = marker.exists()
    return ran


@behaviour
def config_read_loads_own_project(stage: ProbeStage) -> bool:
    """Whether `config/read` with no `cwd` fails when the project that codex runs in has a broken config.

    Fix: pass the thread's `cwd` to `config/read`, and handle an error reply.
    """
    stage.configure(_entry(stage, "trusted"))
    stage.write(stage.workspace / ".codex/config.toml", {"sandbox_mode": "nonsense"})
    client = stage.app_server()
    try:
        client.result("config/read")
    except Refused:
        return True
    return False


@behaviour
def disabling_unknown_server_refuses_thread(stage: ProbeStage) -> bool:
    """Whether `enabled = false` for an MCP server that no layer defines refuses the thread.

    Fix: disable only the names that `config/read` gives for the thread's folder, read anew each time.
    """
    client = stage.app_server()
    try:
        client.new_thread(config={"mcp_servers": {"gone": {"enabled": False}}})
    except Refused:
        return True
    return False
