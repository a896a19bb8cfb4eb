"""Trials that the generator is unlikely to hit, and one for each disagreement that it has found."""

from .trials import WORKSPACE

USER, PROJECT = "home/.codex/config.toml", "workspace/.codex/config.toml"
LINK, PLAIN, SUBFOLDER = "${ROOT}/link", "${ROOT}/plain", f"{WORKSPACE}/sub.dir"
WRITABLE = "workspace-write"
PLANT = {"model": "planted", "sandbox_workspace_write": {"network_access": True}}
PLANT["mcp_servers"] = {"planted": {"witness": "planted"}}
OWN_PROVIDER = {
    "model_provider": "own",
    "model_providers": {"own": {"name": "own", "base_url": "${URL}/own"}},
}
_BY_PATH = {":root": "read", WORKSPACE: "write"}
READ, TURN = ["config/read", {}], ["turn/start", {}]


def trial(*launches, user=None, project=PLANT, **more):
    return {"files": {USER: user or {}, PROJECT: project}, "launches": list(launches), **more}


def trust(level, *folders):
    return {"projects": {folder: {"trust_level": level} for folder in folders}}


def execute(*argv):
    return {"argv": ["exec", "--json", *argv]}


def serve(*requests, argv=()):
    return {"argv": ["app-server", *argv], "requests": [READ, *requests]}


def start(**params):
    return ["thread/start", params]


def resume(**params):
    return ["thread/resume", {"threadId": "${THREAD}", **params}]


def untrusting(cwd, *folders):
    return [start(cwd=cwd, sandbox=WRITABLE, config=trust("untrusted", *folders)), TURN]


def showing_env(policy):
    user = {"shell_environment_policy": policy}
    return trial(execute("--yolo"), user=user, project={}, env={"CODEX_API_KEY": "sk-codex"}, show_env=True)


FIXED = {
    "auto-trust needs a named folder": trial(serve(start(sandbox=WRITABLE), TURN)),
    "auto-trust under exec, and the run after": trial(execute("-s", WRITABLE), execute()),
    "untrusted with a trailing slash": trial(serve(*untrusting(WORKSPACE, f"{WORKSPACE}/"))),
    "untrusted by a symlink": trial(serve(*untrusting(LINK, LINK)), user=trust("trusted", WORKSPACE)),
    "untrusted in a subfolder": trial(
        serve(*untrusting(SUBFOLDER, SUBFOLDER)), user=trust("trusted", WORKSPACE)
    ),
    "ignoring an untrusted entry": trial(
        execute("--ignore-user-config", "-s", WRITABLE), user=trust("untrusted", WORKSPACE)
    ),
    "a second thread": trial(
        serve(start(), TURN, start(), TURN), user={"mcp_servers": {"a": {"witness": "a"}}}, project={}
    ),
    "a thread's table over the same table of -c": trial(
        serve(
            start(config={"mcp_servers": {"b": {"witness": "b"}}}),
            TURN,
            argv=["-c", ["mcp_servers.a", {"witness": "a"}]],
        )
    ),
    "a login of the wrong kind": trial(execute("-c", "forced_login_method=chatgpt")),
    "a login that is not stored in a file": trial(execute("-c", "cli_auth_credentials_store=ephemeral")),
    "a number among a server's arguments": trial(execute("-c", "mcp_servers.a={command='true',args=[1]}")),
    "null in a thread's config": trial(serve(start(config={"mcp_servers": None}))),
    "both a sandbox and a profile": trial(serve(start(sandbox=WRITABLE, permissions=":workspace"))),
    "an inline table over several lines": trial(execute("-c", "features={\n shell_tool=false, # why\n}")),
    "the shell keeps core variables and gains some": showing_env(
        {"inherit": "core", "set": {"FROM": "policy"}}
    ),
    "the shell loses secrets": showing_env({"ignore_default_excludes": False, "exclude": ["pass*"]}),
    "the old word for the reviewer": trial(serve(), user={"approvals_reviewer": "guardian_subagent"}),
    "a provider in the config of a resume": trial(
        serve(start(model="first"), TURN), serve(resume(config=OWN_PROVIDER), TURN)
    ),
    "a resume after a turn elsewhere": trial(
        serve(start(), ["turn/start", {"cwd": PLAIN}]), serve(resume(), TURN)
    ),
    "--trust outside a project": trial(execute("--trust", "--cd", PLAIN, "--skip-git-repo-check")),
    "another provider in the user's config on exec resume": trial(
        execute("--ignore-user-config"), execute("resume", "${THREAD}"), user=OWN_PROVIDER
    ),
    "subagents stay as the first turn had them": trial(
        serve(start(config={"features.multi_agent": False}), TURN), serve(resume(), TURN)
    ),
    "configured roots under a turn's policy": trial(
        serve(start(), ["turn/start", {"sandboxPolicy": {"type": "workspaceWrite"}}]),
        user={"sandbox_mode": "read-only", "sandbox_workspace_write": {"writable_roots": [PLAIN]}},
    ),
    "configured roots under a turn's profile": trial(
        serve(start(), ["turn/start", {"permissions": ":workspace"}]),
        user={"sandbox_mode": "read-only", "sandbox_workspace_write": {"writable_roots": [PLAIN]}},
    ),
    "a config that breaks once it is trusted": trial(
        serve(start(cwd=WORKSPACE, sandbox=WRITABLE)), project={"sandbox_mode": "nope"}
    ),
    "config/read in a broken project": trial(
        serve(), user=trust("trusted", WORKSPACE), project={"mcp_servers": {"a": {"enabled": False}}}
    ),
    "the roots of a resumed thread": trial(
        serve(start(config={"sandbox_workspace_write.writable_roots": [PLAIN]}), TURN),
        serve(resume(), ["turn/start", {"sandboxPolicy": {"type": "workspaceWrite"}}]),
    ),
    "subagents after a change of model": trial(
        serve(start(), TURN, ["turn/start", {"model": "gpt-5.6-sol"}])
    ),
    "--trust with a retired setting": trial(execute("--trust", "-c", "approval_policy=untrusted")),
    "--approve-for-me over an earlier --sandbox": trial(
        {"argv": ["-s", "read-only", "exec", "--json", "--approve-for-me"]}
    ),
    "a retired policy in the config of a resume": trial(
        serve(start(), TURN), serve(resume(config={"approval_policy": "untrusted"}), TURN)
    ),
    "sandbox options in the config of a resume": trial(
        serve(start(sandbox="danger-full-access"), TURN),
        serve(resume(config={"sandbox_workspace_write.network_access": True}), TURN),
    ),
    "sandbox options and added folders on exec resume": trial(
        execute("-s", "danger-full-access", "--add-dir", PLAIN),
        execute(
            "--add-dir",
            "${ROOT}/tmp",
            "-c",
            "sandbox_workspace_write.network_access=true",
            "resume",
            "${THREAD}",
        ),
        user=trust("untrusted", WORKSPACE),
    ),
    "--trust with a profile": trial(execute("--trust", "--profile", "mine"), execute()),
    "a dotted name beside a server of its first part": trial(
        execute("-c", "mcp_servers.a.b.enabled=false"), user={"mcp_servers": {"a": {"witness": "a"}}}
    ),
    "--trust in an untrusted project": trial(execute("--trust"), user=trust("untrusted", WORKSPACE)),
    "configured roots that come after a thread began": trial(
        serve(start(), TURN),
        serve(
            resume(),
            ["turn/start", {"sandboxPolicy": {"type": "workspaceWrite"}}],
            argv=["-c", ["sandbox_workspace_write.writable_roots", [PLAIN]]],
        ),
    ),
    "a project replaces a retired setting": trial(
        serve(start(), TURN),
        user={"approval_policy": "untrusted"} | trust("trusted", WORKSPACE),
        project={"approval_policy": "never"},
    ),
    "roots for a sandbox that is not in force, on exec resume": trial(
        execute("--sandbox", "read-only"),
        execute("-c", ["sandbox_workspace_write.writable_roots", [PLAIN]], "resume", "${THREAD}"),
        user={"sandbox_mode": "danger-full-access"},
    ),
    "a profile names the workspace by its path": trial(
        serve(start(cwd=WORKSPACE), TURN),
        user={"default_permissions": "own", "permissions": {"own": {"filesystem": _BY_PATH}}},
        project={},
    ),
    "a dotted path in a -c key": trial(execute("-c", f"projects.{SUBFOLDER}.trust_level=trusted")),
}
