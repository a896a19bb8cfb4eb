import pytest

from pytest_agentconformance.model.config import load_config

GOOD = '[harness.bot]\ncommand = ["bot", "naïve"]\nsupports = ["resume"]\n'


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[harness.bot]\ncomand = ["x"]', "harness.bot: unknown key 'comand'; did you mean 'command'?"),
        ('[harnes.bot]\ncommand = ["x"]', "unknown key 'harnes'; did you mean 'harness'?"),
        ('[harness.bot]\ncommand = "x y"', "harness.bot.command: expected a list, got 'x y'"),
        ("[harness.bot]\ncommand = []", "give either `command` or `acp`"),
        (GOOD + 'acp = ["y"]', "give either `command` or `acp`"),
        (GOOD.replace("resume", "resum"), "unknown capability 'resum'; did you mean 'resume'?"),
        (GOOD + 'profile = "bot"', "harness.bot.profile: Input should be 'unattended'"),
        (GOOD + "stall_s = 0", "harness.bot.stall_s: Input should be greater than 0"),
        (GOOD + 'pass_env = ["OPENAI_API_KEY"]', "OPENAI_API_KEY is the stage's own"),
        (
            GOOD + 'waive = { "exit.sucess" = "x" }',
            "unknown rule 'exit.sucess'; did you mean 'exit.success'?",
        ),
        (GOOD + 'waive = { "exit.success" = " " }', "harness.bot.waive.exit.success"),
        (GOOD + 'waive = { exit.success = "x" }', "put quotes around"),
        (GOOD + 'own_config = { "features.apps" = false }', "take the quotes off 'features.apps'"),
        (GOOD + "own_env = { CI = 1 }", "harness.bot.own_env: put the value of CI in quotes"),
        ('[harness."../x"]\ncommand = ["x"]', "may hold only letters"),
        ("[harness.bot\n", "not valid TOML: Expected ']' at the end of a table declaration (at line 1"),
        ('codex =\u00a0"0.177.3"', "(at line 1, column 8): 'codex =\\xa0"),
        ("format = 2\n" + GOOD, "format: Input should be less than or equal to 1"),
        ("", "names no harness"),
    ],
)
def test_a_wrong_config_names_the_file_and_the_cause(project, text, said):
    project.write("agentconformance.toml", text)
    ran = project.kit("run")
    assert ran.code == 2
    assert "agentconformance.toml" in ran.output
    assert said in ran.output


@pytest.mark.parametrize(
    ("argv", "said"),
    [
        (["--harness", "bod"], "did you mean 'bot'?"),
        (["--rule", "exit.sucess"], "did you mean 'exit.success'?"),
        (["--codex", "0.1.0"], "agentconformance pack 0.1.0"),
        (["--config", "nowhere.toml"], "nowhere.toml: cannot be read"),
        (["--supports", "resume"], "--supports goes with"),
    ],
)
def test_a_wrong_option_says_what_would_be_right(project, argv, said):
    project.write("agentconformance.toml", GOOD)
    ran = project.kit("run", *argv)
    assert (ran.code, said in ran.output) == (2, True), ran.output


def test_without_a_config_the_next_step_is_named(project):
    ran = project.kit("run")
    assert (ran.code, "agentconformance init" in ran.output) == (2, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_config_reads_alike_however_it_was_saved(project, encoding):
    path = project.root / "agentconformance.toml"
    path.write_bytes(("\n" + GOOD).rstrip().replace("\n", "\r\n").encode(encoding))
    assert load_config().harness["bot"].command == ("bot", "naïve")


def test_pyproject_is_found_from_a_subfolder(project):
    project.write("pyproject.toml", GOOD.replace("[harness", "[tool.agentconformance.harness"))
    project.write("sub/pyproject.toml", "[project]")
    assert load_config(start=project.root / "sub").root == project.root
