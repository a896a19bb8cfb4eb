import pytest

from tests.support.tools import need

CORE = [
    "exit.success",
    "exit.failed-turn",
    "exit.no-terminal-event",
    "mcp.user-servers",
    "redaction.echoed-secret",
]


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
    project.kit("init", "--name", "my bot")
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
