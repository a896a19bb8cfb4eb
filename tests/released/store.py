"""Has a release write one file of each kind: `python -m tests.released.store PYTHON FOLDER`.

PYTHON has that release installed. Paths are replaced by words that `test_stored_files.py` fills in again.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

CONFIG = """\
codex = "0.177.3"
edition = 1
baseline = "known.toml"

[harness.bot]
command = ["{python}", "-IS", "drive.py"]
profile = "unattended"
supports = ["model"]
env = { BOT_MODE = "test" }
pass_env = ["BOT_NOTE"]
stall_s = 10
timeout_s = 60
isolate_network = true
recordings = "recordings/exec"
waive = { "redaction.key-in-logs" = "its log is private" }

[harness.server]
command = ["{python}", "-IS", "serve.py"]
recordings = "recordings/app-server"
"""
#: It masks the key only once, and takes exit code 0 for success.
DRIVE = """\
import json
import os
import subprocess
from pathlib import Path

case = json.loads(Path(os.environ["AGENTCONFORMANCE_CASE"]).read_text())
codex = subprocess.run(["codex", "exec", "--json", "-"], input=case["prompt"].encode(), capture_output=True)
events = [json.loads(line) for line in codex.stdout.splitlines() if line.startswith(b"{")]
text = "".join(event["item"].get("text", "") for event in events if event["type"] == "item.completed")
text = text.replace(os.environ["CODEX_API_KEY"], "[key]", 1)
print(text)
result = {"outcome": "failure" if codex.returncode else "success", "text": text}
Path(case["result_path"]).write_text(json.dumps(result))
"""
SERVE = """\
import json
import os
import subprocess
from pathlib import Path

case = json.loads(Path(os.environ["AGENTCONFORMANCE_CASE"]).read_text())
codex = subprocess.Popen(["codex", "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def send(**message):
    print(json.dumps(message), file=codex.stdin, flush=True)


def until(key, value):
    return next(message for message in map(json.loads, codex.stdout) if message.get(key) == value)


send(id=1, method="initialize", params={"clientInfo": {"name": "server", "version": "1"}})
until("id", 1)
send(method="initialized")
send(id=2, method="thread/start", params={"cwd": case["workspace"]})
thread = until("id", 2)["result"]["thread"]["id"]
prompt = [{"type": "text", "text": case["prompt"]}]
send(id=3, method="turn/start", params={"threadId": thread, "input": prompt})
print(until("method", "turn/completed")["params"]["turn"]["status"])
codex.communicate()
"""
#: A release saves only a case that fails. This has it save the first that each property rule draws.
CASES = """\
from pathlib import Path
from pytest_agentconformance import Transport
from pytest_agentconformance.checker import Checker, Options
from pytest_agentconformance.config import Config
from pytest_agentconformance.properties.cases import save_case
from pytest_agentconformance.properties.search import Search
from pytest_agentconformance.reference.launching import reference_harness

def drawn(search, *arguments, draw=Search._scenario):
    save_case(Path(f"cases/{search.rule}.jsonl"), search.rule, scenario := draw(search, *arguments))
    return scenario

Search._scenario = drawn
config = Config(harness={"reference": reference_harness(Transport.APP_SERVER)}, root=Path.cwd())
with Checker(config, Options(rules=["*.property"], examples=1)) as checker:
    checker.report()
"""
FAILING = ("--harness", "bot", "--rule", "exit.no-terminal-event", "--rule", "redaction.property")


def write(python: str, root: Path) -> None:
    def kit(*argv: str, code: int = 0, **env: str) -> None:
        command = [python, "-m", "pytest_agentconformance", *argv]
        assert subprocess.run(command, cwd=root, env=os.environ | env).returncode == code

    for name, text in {"agentconformance.toml": CONFIG, "drive.py": DRIVE, "serve.py": SERVE}.items():
        (root / name).write_text(text)
    kit("fake", "--dir", "fake")
    for harness, transport in ("bot", "exec"), ("server", "app-server"):
        stage = json.loads((root / "fake/codex-stage/env.json").read_text())
        output = f"recordings/{transport}/hello.jsonl"
        kit("record", "--harness", harness, "--prompt", "Count the ships.", "-o", output, **stage)
    kit("run", "--rule", "recordings", "--snapshot-update")
    kit(
        "run",
        *FAILING,
        "--rule",
        "exit.success",
        "--keep",
        "--examples",
        "30",
        "--json",
        "report.json",
        code=1,
    )
    shutil.copytree(root / ".agentconformance/bot/0.177.3-fake/plain", root / "evidence")
    kit("baseline", *FAILING, "--examples", "30", "--reason", "known since the start")
    kit("gate", "--fake", "--from", "0.163.0", "--to", "0.177.3", *FAILING[:4], "--json", "gate.json")
    subprocess.run([python, "-c", CASES], cwd=root, check=True)
    kit("fake", "--dir", "fake", PATH=os.defpath)


def main(python: str, folder: Path) -> None:
    where = (
        "import os, pytest_agentconformance as kit; print(os.path.realpath(kit.__path__[0] + '/fixtures'))"
    )
    package = Path(subprocess.check_output([python, "-c", where], text=True).strip()).parent
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve() / "project"
        (root / ".git").mkdir(parents=True)
        write(python, root)
        words = {
            python: "@PYTHON@",
            str(package): "@PACKAGE@",
            str(root): "@PROJECT@",
            str(Path.home()): "@HOME@",
        }
        for path in root.rglob("*"):
            name = path.relative_to(root)
            if path.is_file() and not any(part.startswith(".") for part in name.parts):
                text = path.read_text()
                for known, word in words.items():
                    text = text.replace(known, word)
                text = re.sub(rf"{re.escape(tempfile.gettempdir())}/agentconformance-\w+", "@STAGE@", text)
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text)
                shutil.copymode(path, folder / name)
    # The release's `pack` command wrote the packs that it ships. Of their recordings one is enough.
    with tarfile.open(folder / "pack.tar.xz", "w:xz") as archive:
        for path in sorted((package / "fixtures/0.148.0").rglob("*.json*")):
            if path.suffix == ".json" or path.name == "exec-json.jsonl":
                archive.add(path, path.relative_to(package / "fixtures"))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
