"""Strategies for trials: files on a scratch stage, and launches of codex among them.

A trial is JSON. `${ROOT}` is the stage, `${URL}` the mock model and `${THREAD}` the latest thread, and a
server table's `{"witness": LABEL}` becomes a command that reports its start.
"""

import json
from contextlib import suppress
from functools import cache

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from pytest_agentconformance.fake_servers.codex_config.toml import inline
from pytest_agentconformance.fake_servers.tables import merged, walk

WORKSPACE = "${ROOT}/workspace"
#: `link` leads to the workspace, and `plain` is in no repository.
FOLDERS = (
    [WORKSPACE] * 6 + [f"{WORKSPACE}/sub.dir"] * 2 + ["${ROOT}/link", "${ROOT}/link/sub.dir", "${ROOT}/plain"]
)
MODES = ["read-only", "workspace-write", "danger-full-access"]
PROFILES = [":read-only", ":workspace", ":danger-full-access"]
GRANULAR = {"granular": {"sandbox_approval": True, "rules": False, "mcp_elicitations": True}}


def one(*values):
    return st.sampled_from(values)


def table(**members):
    return st.fixed_dictionaries(members)


@st.composite
def some(draw, *weighted, most=3):
    """A few of these tables, merged. Each is given with its weight."""
    pool = [strategy for weight, strategy in weighted for _ in range(weight)]
    result = {}
    for _ in range(draw(st.integers(0, most))):
        result = merged(result, draw(draw(st.sampled_from(pool))))
    return result


@cache
def servers(layer):
    def named(name, *tables):
        return one(*({name: it} for it in tables))

    def working(name):
        witness = {"witness": f"{layer}-{name}"}
        more = [
            {},
            {},
            {"required": True},
            {"enabled": False},
            {"env": {"FROM": layer}, "env_vars": ["PASSED"]},
        ]
        return named(name, *(witness | it for it in more))

    return table(
        mcp_servers=some(
            (6, working("a")),
            (4, working("b")),
            (1, working("a.b")),
            (1, working("a b")),
            (1, named("a", {"enabled": False})),
            (1, named("gone", {"command": "/no/such"}, {"command": "/no/such", "required": True})),
            most=2,
        )
    )


@cache
def projects():
    paths = [WORKSPACE] * 5 + [
        f"{WORKSPACE}/",
        f"{WORKSPACE}/sub.dir",
        "${ROOT}/link",
        "${ROOT}",
        "${ROOT}/plain",
    ]
    entries = table(trust_level=one("trusted", "trusted", "untrusted"))
    return table(projects=st.dictionaries(one(*paths), entries, min_size=1, max_size=2))


@cache
def config(layer, most=4):
    provider = {"name": "own", "base_url": f"${{URL}}/{layer}"}
    keys = one(
        {}, {"env_key": "PASSED"}, {"requires_openai_auth": True}, {"experimental_bearer_token": layer}
    )
    workspace_write = one(
        {"network_access": True},
        {"writable_roots": [f"${{ROOT}}/from-{layer}"]},
        {"writable_roots": ["relative"], "network_access": False},
        {"exclude_slash_tmp": True, "exclude_tmpdir_env_var": True},
    )
    custom = {"extends": ":workspace", "network": {"enabled": True}}
    return some(
        (8, servers(layer)),
        (6, table(sandbox_mode=one(*MODES))),
        (4, table(sandbox_workspace_write=workspace_write)),
        (4, projects()),
        (4, table(model=one(f"model-of-{layer}", "gpt-5.6-sol"))),
        (4, table(approval_policy=one("never", "never", "on-request", "on-failure", "untrusted", GRANULAR))),
        (2, table(approvals_reviewer=one("user", "auto_review", "guardian_subagent"))),
        (2, table(default_permissions=one(*PROFILES))),
        (1, one({"default_permissions": "own", "permissions": {"own": custom}})),
        (2, keys.map(lambda key: {"model_provider": "own", "model_providers": {"own": provider | key}})),
        (3, table(features=st.dictionaries(one("shell_tool", "multi_agent", "collab"), st.booleans()))),
        (1, table(agents=one({"enabled": False}, {"max_depth": 0}))),
        # The ill-typed keys are set nowhere else. One that a higher layer hides is accepted by the model,
        # and by real codex only sometimes.
        (
            1,
            one({"nope": 1}, {"features": {"nope": False}}, {"model_verbosity": "nope"}, {"review_model": 1}),
        ),
        most=most,
    )


@st.composite
def keyed(draw, values):
    """A config as pairs: whole tables, dotted keys, or dotted keys with quotes around the odd names."""
    style = draw(one("whole", "whole", "dotted", "dotted", "quoted"))
    if style == "whole":
        return list(values.items())
    leaves = [
        (path, value) for path, value in walk(values) if not isinstance(value, dict) or "witness" in value
    ]
    leaves = [
        (path, value)
        for path, value in leaves
        if not (path[0] == "mcp_servers" and _in_witness(values, path))
    ]

    def spelt(name):
        return f'"{name}"' if style == "quoted" and not name.isidentifier() else name

    return [(".".join(map(spelt, path)), value) for path, value in leaves]


def _in_witness(values, path):
    return len(path) > 2 and "witness" in values["mcp_servers"][path[1]]


@st.composite
def overrides(draw, layer, most=2):
    pairs = draw(keyed(draw(config(layer, most))))
    words = [word for key, value in pairs for word in ("-c", [key, value])]
    return words + draw(one(*[[]] * 8, ["--disable", "shell_tool"], ["--enable", "multi_agent"]))


def flags(*choices, most=2):
    chosen = st.lists(one(*choices), max_size=most, unique_by=lambda words: words[0])
    return chosen.map(lambda groups: [word for words in groups for word in words])


@st.composite
def exec_launch(draw, resuming):
    shared = [["--sandbox", mode] for mode in MODES * 2] + [["--cd", folder] for folder in FOLDERS[5:]]
    shared += [["--yolo"], ["--approve-for-me"], ["-m", "model-of-flag"], ["-p", "mine"], ["-p", "mine"]]
    shared += [["--add-dir", "${ROOT}/added"]]
    own = [["--skip-git-repo-check"], ["--skip-git-repo-check"], ["--trust"], ["--ignore-user-config"]]
    argv = draw(overrides("root", 1)) + draw(flags(*shared, most=1))
    argv += ["exec", "--json", *draw(flags(*shared, *own, most=3)), *draw(overrides("exec"))]
    if resuming:
        argv += ["resume", "${THREAD}", *draw(overrides("resume", 1))]
    return {"argv": argv, "cwd": draw(one(*FOLDERS))}


@cache
def thread_params():
    return some(
        (6, table(cwd=one(*FOLDERS))),
        (5, table(cwd=one(*FOLDERS), sandbox=one(*MODES))),
        (2, table(sandbox=one(*MODES))),
        (1, table(permissions=one(*PROFILES))),
        (3, table(approvalPolicy=one("untrusted", "on-request", "never", GRANULAR))),
        (1, table(approvalsReviewer=one("user", "auto_review"))),
        (2, table(model=one("model-of-params"))),
        most=3,
    )


@cache
def turn_params():
    writing = {"type": "workspaceWrite", "writableRoots": ["${ROOT}/from-turn"], "networkAccess": True}
    policies = [{"type": kind} for kind in ("readOnly", "workspaceWrite", "dangerFullAccess")]
    return some(
        (3, table(sandboxPolicy=one(*policies, writing))),
        (1, table(permissions=one(*PROFILES))),
        (2, table(approvalPolicy=one("untrusted", "on-request", "never"))),
        (1, table(approvalsReviewer=one("user", "auto_review"))),
        (1, table(model=one("model-of-turn"))),
        (1, table(cwd=one(*FOLDERS))),
        most=2,
    )


@st.composite
def app_server_launch(draw, resuming):
    def opening(method):
        params = draw(thread_params()) | {"config": dict(draw(keyed(draw(config("thread", 2)))))}
        if "sandbox" in params:
            params.pop("permissions", None)
        return [method, params | ({} if method == "thread/start" else {"threadId": "${THREAD}"})]

    first = draw(one("thread/resume", "thread/resume", "thread/fork")) if resuming else "thread/start"
    requests = [["config/read", draw(some((1, table(cwd=one(*FOLDERS))), most=1))]]
    requests += [opening(first), ["turn/start", draw(turn_params())]]
    then = draw(one(None, None, None, "turn/start", "thread/start", "thread/resume"))
    if then:
        requests += [opening(then)] if then != "turn/start" else []
        requests += [["turn/start", draw(turn_params())]]
    argv = [*draw(overrides("root", 1)), "app-server", *draw(overrides("server", 1))]
    return {"argv": argv, "cwd": draw(one(*FOLDERS)), "requests": requests}


@st.composite
def trials(draw):
    files = {
        "home/.codex/config.toml": merged(draw(config("user")), draw(some((1, projects()), most=1))),
        "home/.codex/mine.config.toml": draw(config("profile", 2)),
        "workspace/.codex/config.toml": merged(draw(config("project")), draw(servers("project"))),
    }
    for folder in draw(st.lists(one("workspace/sub.dir", "plain"), unique=True)):
        files[f"{folder}/.codex/config.toml"] = draw(config("inner", 3))
    env = draw(some((1, one({"CODEX_API_KEY": "sk-codex"}, {"OPENAI_API_KEY": "sk-openai"})), most=2))
    launch = draw(one(exec_launch, app_server_launch))
    launches = [draw(launch(resuming=False))]
    if draw(st.booleans()):
        launches.append(draw(launch(resuming=draw(one(True, True, False)))))
    return {"files": files, "env": env, "launches": launches}


def generate(count, seeded_with):
    """Hypothesis follows each example with near copies of it, which are not worth a run of real codex."""
    found, seen = [], set()

    class Enough(BaseException):
        pass

    @seed(seeded_with)
    @settings(
        max_examples=50 * count,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(trials())
    def collect(trial):
        parts = {json.dumps(part) for part in (trial["files"], *trial["launches"])}
        if not parts & seen:
            found.append(trial)
        seen.update(parts)
        if len(found) == count:
            raise Enough

    with suppress(Enough):
        collect()
    return found


def spelt_out(word):
    """A word of a command line, where a `-c` is still a pair."""
    return word if isinstance(word, str) else f"{word[0]}={inline(word[1])}"
