import pytest

from tests.support.tools import need

CORE = [
    "exit.success",
    "exit.failed-turn",
    "exit.no-terminal-event",
    "mcp.user-servers",
    "redaction.echoed-secret",
]

SERVER = """
import json, os, subprocess
from http.server import BaseHTTPRequestHandler, HTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        command = [os.environ["BOT_CODEX_BIN"], "exec", "--skip-git-repo-check", "--", body["message"]]
        known = self.path == "/ask" and self.headers["Authorization"] == "Bearer " + os.environ["API_TOKEN"]
        done = subprocess.run(command, input=b"", capture_output=True) if known else None
        self.send_response(200 if done and not done.returncode else 400)
        self.end_headers()
        self.wfile.write(done.stdout if done else b"who are you?")

HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


@pytest.mark.parametrize(
    ("old", "new", "code", "said"),
    [
        ("", "", 0, "An ordinary turn works, on exec. Next"),
        ("--skip-git-repo-check", "--full-auto", 1, "Fix: drop or replace the argument"),
        ('"Bearer "', '"Bearer of "', 2, "who are you?"),
        ("import json", "import not_installed, json", 2, "ModuleNotFoundError"),
    ],
    ids=["sound", "refused-by-codex", "refuses-the-client", "does-not-start"],
)
def test_init_tries_a_service_and_says_what_to_mend(old, new, code, said, project):
    need("curl")
    project.write("server.py", SERVER.replace(old, new))
    ran = project.kit("init")
    assert (ran.code, said in ran.output) == (code, True), ran.output
    assert {path.name for path in project.root.glob("[!.]*")} == {"server.py", "agentconformance.toml"}


@pytest.mark.parametrize("language", ["python", "node", "shell"])
@pytest.mark.parametrize("rules", [CORE, pytest.param([], marks=pytest.mark.sweep)], ids=["core", "all"])
def test_what_init_writes_works(project, language, rules):
    if language == "node":
        need("node")
    assert project.kit("init", language).code == 0
    ran, statuses = project.statuses(*(f"--rule={rule}" for rule in rules))
    assert ran.code == 0, ran.output
    assert {statuses[rule] for rule in CORE} == {"pass"}


def test_init_follows_the_folder(project):
    project.write("package.json", "{}")
    project.kit("init", "--name", "my bot", "--no-run")
    assert (
        '[harness.my-bot]\ncommand = ["node", "drive.mjs"]'
        in (project.root / "agentconformance.toml").read_text()
    )


@pytest.mark.parametrize(
    ("name", "text"), [("drive.py", "mine"), ("pyproject.toml", "[tool.agentconformance]")]
)
def test_init_overwrites_and_shadows_nothing(project, name, text):
    mine = project.write(name, text)
    assert (project.kit("init", "python").code, mine.read_text()) == (2, text)
    assert not (project.root / "agentconformance.toml").exists()
