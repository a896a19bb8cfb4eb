"""For each thing that a shipped release removed or changed, a small harness that depends on it.

Two more are in test_command.py: lazy servers, and the policy that exec no longer implies.
"""

import shutil
from pathlib import Path

import pytest

from .conftest import CLIENT, ONE_RULE

FIRST, SECOND, THIRD = ("0.148.0", "0.153.4"), ("0.153.4", "0.163.0"), ("0.163.0", "0.177.3")
PRELUDE = """\
import json, os, subprocess, sys, tempfile
from pathlib import Path
sys.path.append(os.path.dirname(__file__))
from client import PROMPT, Server, codex
home = Path(os.environ["CODEX_HOME"])
def configure(text):
    (home / "config.toml").write_text((home / "config.toml").read_text() + text)
def run(*flags, prompt=PROMPT):
    return codex("exec", "--json", *flags, prompt)
UNTRUSTED = "projects={%s={trust_level='untrusted'}}" % json.dumps(os.getcwd())
"""
PRICED = """
with Server() as server:
    opened = server.call("thread/start")
    server.turn(opened["thread"]["id"])
    print({"gpt-5.5": 1, "MODEL": 2}[opened["model"]])
"""


def case(name, releases, code, rule="exit.success", *, missed=None):
    marks = [pytest.mark.xfail(strict=True, reason=missed)] if missed else []
    return pytest.param(releases, code, rule, id=f"{releases[1]} {name}", marks=marks)


#: These need no run, so they stand for paths that no scenario takes.
NAMED = [
    (FIRST, 'run("--enable", "unified_exec_zsh_fork")'),
    (FIRST, 'run("-c", "experimental_thread_config_endpoint=" + url)'),
    (FIRST, 'run("-c", "features.experimental_use_unified_exec_tool=false")'),
    (SECOND, 'server.call("thread/rollback", threadId=thread, numTurns=1)'),
    (SECOND, 'server.call("configRequirements/read")["requirements"]["windowsSandboxPrivateDesktop"]'),
    (SECOND, 'server.call("modelProvider/capabilities/read")["namespaceTools"]'),
    (SECOND, 'subprocess.run(["codex", "mcp-server"])'),
    (SECOND, 'run("--enable", "personality")'),
    (THIRD, 'server.until("method", "currentTime/read")'),
    (THIRD, 'server.call("review/start", threadId=thread, target=target, delivery="detached")'),
    (THIRD, 'server.call("thread/realtime/start", threadId=thread, voice="alloy")'),
    (THIRD, 'subprocess.run(["codex", "apply", task])'),
    (THIRD, 'run("-c", "features.worktrees=true")'),
]
RUN = [
    case(
        "rollback fails",
        FIRST,
        """
with Server() as server:
    server.turn(thread := server.thread())
    server.call("thread/rollback", threadId=thread, numTurns=1)
""",
    ),
    case("-a untrusted", FIRST, 'codex("-a", "untrusted", "exec", "--json", PROMPT)'),
    case("untrusted in a config", FIRST, 'run("-c", "approval_policy=untrusted")'),
    case(
        "the login stays with OpenAI",
        FIRST,
        """
(home / "auth.json").write_text(json.dumps({"OPENAI_API_KEY": os.environ.pop("CODEX_API_KEY")}))
configure('model_provider = "own"\\nmodel_providers.own = {name = "own", base_url = "http://127.0.0.1:9"}\\n')
run()
""",
    ),
    case(
        "granular lets a command escalate",
        FIRST,
        """
policy = {"granular": dict.fromkeys(["sandbox_approval", "rules", "mcp_elicitations"], True)}
with Server() as server:
    server.turn(server.thread(sandbox="danger-full-access", approvalPolicy=policy))
""",
    ),
    case(
        "a fork keeps the policy",
        FIRST,
        """
with Server() as server:
    server.turn(thread := server.thread(approvalPolicy="untrusted"), "Look around.")
    server.turn(server.thread("fork", threadId=thread, sandbox="workspace-write"))
""",
    ),
    case("default model", FIRST, PRICED.replace("MODEL", "gpt-5.6-sol")),
    case(
        "an untrusted AGENTS.md is not sent",
        FIRST,
        'Path("AGENTS.md").write_text("Answer in French."); run("-c", UNTRUSTED)',
        missed="what the model is told is not compared",
    ),
    case(
        "no update_plan",
        FIRST,
        'print([it for it in run(prompt="Call update_plan. " + PROMPT) if "todo_list" in str(it)])',
        missed="the mock model calls no such tool",
    ),
    case(
        "a plain folder is not trusted",
        SECOND,
        """
folder = tempfile.mkdtemp()
with Server() as server:
    server.thread(cwd=folder, sandbox="workspace-write")
    server.turn(server.thread(cwd=folder))
""",
    ),
    case(
        "config/read leaves the project out",
        SECOND,
        """
Path(".codex").mkdir()
Path(".codex/config.toml").write_text("sandbox_mode = 'nonsense'")
configure(UNTRUSTED.replace("'untrusted'", "'trusted'"))
server = Server()
server.send(id=1, method="config/read", params={})
assert "error" in server.until("id", 1), "a broken project config has to be noticed"
Path(".codex/config.toml").unlink()
with server:
    server.turn(server.thread())
""",
    ),
    case(
        "app-server's code on SIGTERM",
        SECOND,
        """
server = Server()
server.turn(server.thread())
server.process.terminate()
assert server.process.wait() == -15
""",
    ),
    case(
        "a resume keeps the sandbox",
        SECOND,
        """
with Server() as server:
    server.turn(thread := server.thread(sandbox="danger-full-access"), "Install the tools.")
with Server() as server:
    server.turn(server.thread("resume", threadId=thread))
""",
    ),
    case(
        "a 401 is an object",
        SECOND,
        """
with Server() as server:
    if error := server.turn(server.thread()):
        sys.exit(error["codexErrorInfo"].upper() + ": " + error["message"])
""",
        "redaction.echoed-secret",
    ),
    case(
        "unknown keys are reported",
        SECOND,
        """
configure("own_key = 1")
sys.exit(any(it.get("item", {}).get("type") == "error" for it in run()))
""",
    ),
    case(
        "another apostrophe",
        SECOND,
        """
with Server() as server:
    error = server.turn(server.thread())
result = {"outcome": "failure", "error": error["message"]} if error else {"outcome": "success"}
result |= {"retry_at": 2_000_000_000} if error and "You've hit" in error["message"] else {}
case = json.loads(Path(os.environ["AGENTCONFORMANCE_CASE"]).read_text())
Path(case["result_path"]).write_text(json.dumps(result))
""",
        "exit.reason-kept",
    ),
    case(
        "a model is not listed",
        SECOND,
        """
with Server() as server:
    assert "gpt-5.4" in [it["id"] for it in server.call("model/list", includeHidden=True)["data"]]
    server.turn(server.thread())
""",
    ),
    case("default model", SECOND, PRICED.replace("MODEL", "gpt-6-astra")),
    case("exec trusts nothing by itself", THIRD, 'run("-s", "workspace-write", prompt="Set up."); run()'),
    case("a dotted project key", THIRD, """run("-c", 'projects."/srv/a.b".trust_level="untrusted"')"""),
    case(
        "exec's code on SIGTERM",
        THIRD,
        """
first = subprocess.Popen(["codex", "exec", "--json", "Hi."], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
first.stdout.readline()
first.terminate()
assert first.wait() in (0, -15)
run()
""",
    ),
    case(
        "options merge",
        THIRD,
        'codex("-c", "sandbox_mode=danger-full-access", "exec", "--json", "-c", "model=gpt-5.5", PROMPT)',
    ),
    case(
        "a resume keeps the provider",
        THIRD,
        """
configure('model_providers.own = {name = "own", base_url = "http://127.0.0.1:9"}\\n')
with Server() as server:
    server.turn(thread := server.thread(), "Look around.")
with Server() as server:
    server.turn(server.thread("resume", threadId=thread, modelProvider="own"))
""",
    ),
    case(
        "exec resume keeps the sandbox",
        THIRD,
        'run("resume", run("-s", "danger-full-access", prompt="Install the tools.")[0]["thread_id"])',
    ),
    case("an unknown -c", THIRD, 'run("-c", "own_key=1")'),
    case("a model gains subagents", THIRD, 'run("-m", "gpt-5.6-luna", "--disable", "multi_agent")'),
    case("default model", THIRD, PRICED.replace("MODEL", "gpt-6.1-sol")),
    case(
        "no goal and question tools",
        THIRD,
        'run(prompt="Call create_goal, then request_user_input. " + PROMPT)',
        missed="the mock model calls no such tool",
    ),
]


@pytest.mark.sweep
@pytest.mark.parametrize(("releases", "code"), NAMED)
def test_the_source_gives_it_away(gate, releases, code):
    Path("bot.py").write_text(code)
    assert gate(*releases, "--source", "bot.py")[0] == 1


@pytest.mark.sweep
@pytest.mark.parametrize(("releases", "code", "rule"), RUN)
def test_a_run_gives_it_away(gate, releases, code, rule):
    shutil.copy(CLIENT[-1], ".")
    Path("bot.py").write_text(PRELUDE + code)
    harness = {"command": [*CLIENT[:-1], "bot.py", "{prompt}"]}
    exit_code, printed = gate(*releases, *ONE_RULE, "--rule", rule, harness=harness, real=True)
    assert exit_code == 1, printed
