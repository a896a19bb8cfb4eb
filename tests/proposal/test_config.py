"""What `init` makes of repositories of many shapes."""

import json
import re
import tomllib

import pytest

from pytest_agentconformance.model.config import ConfigFile
from pytest_agentconformance.model.declared import POLICY_VALUES
from pytest_agentconformance.proposal.config import propose
from pytest_agentconformance.proposal.repository import Repository

EXPRESS = {
    "package.json": json.dumps({"name": "harbour", "scripts": {"start": "node src/main.js --quiet"}}),
    "src/main.js": """
        // app.post("/old")
        const redis = [process.env.REDIS_PORT, process.env.REDIS_PORT, process.env.SLACK_TOKEN, "Bearer"];
        app.get("/healthz", ok).post("/login", login).post("/api/ask", (req) => run(req.body.text));
        spawn(process.env.CODEX_BIN, ["app-server"], { cwd: process.env.HARBOUR_WORKDIR });
        app.listen(process.env.HARBOUR_PORT);
    """,
    "test/fake.js": "server.listen(process.env.PORT, process.env.PORT)",
}
FASTAPI = {
    ".venv/bin/python": "",
    "src/pier/web.py": 'app = FastAPI()\n@app.post("/v1/responses")\ndef ask(): run(["codex", "exec"])\n',
}
GO = {
    "go.mod": "module quay",
    "cmd/quay/main.go": """package main
func main() {
    exec.Command("codex", "app-server")
    http.HandleFunc("POST /jobs", start)
    http.ListenAndServe(":8123", nil)
}""",
}
CONSOLE_SCRIPT = {
    "pyproject.toml": '[project.scripts]\ndock = "dock.cli:main"',
    "dock/cli.py": 'def main():\n    parser.add_argument("--prompt")\n    run(["codex", "exec"])\n',
}
ASKS_A_PERSON = (
    'spawn("codex", ["app-server"], process.argv); on("requestApproval", () => lines.question("?"))'
)


def proposed(files, folder, **how):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, **how)
    text = propose(Repository(folder)).text("bot", ["driver"])
    return ConfigFile.model_validate(tomllib.loads(text)).harness["bot"], text


@pytest.mark.parametrize("how", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}], ids=["plain", "windows"])
def test_a_node_service_gets_its_own_settings_and_no_one_else_s(how, tmp_path):
    harness, text = proposed(EXPRESS, tmp_path, **how)
    assert harness.service.command == ("node", "src/main.js", "--quiet")
    assert harness.service.ready == "http://127.0.0.1:{port}/healthz"
    assert harness.command[-2:] == ('{"text": {prompt_json}}', "http://127.0.0.1:{port}/api/ask")
    assert harness.env == {"HARBOUR_PORT": "{port}", "HARBOUR_WORKDIR": "{workspace}", "CODEX_BIN": "{codex}"}
    assert "It drives codex app-server (src/main.js:5)" in text


@pytest.mark.parametrize("start", ["bun run --filter server start", "tsc && node out.js", "node 'unclosed"])
def test_a_start_script_that_is_more_than_a_file_is_left_to_npm(start, tmp_path):
    harness, _ = proposed(EXPRESS | {"package.json": json.dumps({"scripts": {"start": start}})}, tmp_path)
    assert (harness.service.command[:2], harness.service.cwd) == (("npm", "start"), "{root}")


def test_a_python_app_is_served_by_its_own_python(tmp_path):
    harness, _ = proposed(FASTAPI, tmp_path)
    assert harness.service.command == (
        ".venv/bin/python",
        "-m",
        "uvicorn",
        "pier.web:app",
        "--port",
        "{port}",
    )
    assert (harness.service.ready, harness.env) == ("tcp://127.0.0.1:{port}", {"PYTHONPATH": "{root}/src"})
    assert json.loads(harness.command[-2].replace("{prompt_json}", '"x"'))["input"] == "x"


def test_a_fixed_port_is_taken_as_it_is(tmp_path):
    harness, _ = proposed(GO, tmp_path)
    assert (harness.service.command, harness.service.cwd) == (("go", "run", "./cmd/quay"), "{root}")
    assert harness.command[-2:] == ("{prompt}", "http://127.0.0.1:8123/jobs")


@pytest.mark.parametrize(
    ("files", "ending", "profile"),
    [
        (CONSOLE_SCRIPT, ("--prompt", "{prompt}"), "unattended"),
        ({"ask.sh": 'codex exec "$1"'}, ("bash", "ask.sh", "{prompt}"), "unattended"),
        ({"chat.mjs": ASKS_A_PERSON, "package.json": "{"}, ("node", "chat.mjs", "{prompt}"), "interactive"),
        ({"index.ts": 'import { Codex } from "@openai/codex-sdk"'}, ("driver",), "sdk"),
        ({"bot.py": 'import telegram\nrun(["codex", "exec", sys.argv[1]])'}, ("driver",), "unattended"),
        ({"blog.js": "app.listen(80)"}, ("driver",), "unattended"),
    ],
    ids=["console-script", "shell", "interactive", "library", "chat-bot", "no-codex"],
)
def test_a_command_is_run_as_it_is_and_all_else_gets_a_driver(files, ending, profile, tmp_path):
    harness, _ = proposed(files, tmp_path)
    assert (harness.command[-len(ending) :], harness.profile, harness.service) == (ending, profile, None)


def test_each_policy_question_is_answered_by_taking_a_comment_sign_away(tmp_path):
    harness, text = proposed({}, tmp_path)
    assert not harness.policy.model_dump(exclude_none=True)
    answered = ConfigFile.model_validate(tomllib.loads(re.sub(r"(?m)^# (\w+ = )", r"\1", text)))
    assert all(map(answered.harness["bot"].policy.is_strict, POLICY_VALUES))
