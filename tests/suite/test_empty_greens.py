"""Runs that must not be green, because they would have checked nothing."""

import json

import pytest

from tests.support.project import CAREFUL, ONE_TURN

USAGE = """
used = events[-1]["usage"]
usage = {"input": used["input_tokens"], "cached": used["cached_input_tokens"], "input_includes_cache": True}
"""


@pytest.mark.parametrize("excuse", ["baseline", "waiver", "other rules"])
def test_a_harness_whose_ordinary_turn_fails_is_never_green(project, excuse):
    waiver = 'waive = { "exit.success" = "later" }' if excuse == "waiver" else ""
    project.harness(ONE_TURN + "sys.exit(1)", waiver)
    rule = "redaction.key-in-argv" if excuse == "other rules" else "exit.success"
    if excuse == "baseline":
        project.kit("run", "--rule", rule, "--json", "v.json")
        failed = json.loads((project.root / "v.json").read_text())["results"][0]["scenarios"][0]
        entry = (
            f'harness = "bot"\nrule = "{rule}"\nscenario = "plain"\nfingerprint = "{failed["fingerprint"]}"'
        )
        project.write("agentconformance-baseline.toml", f'format = 1\n[[known]]\n{entry}\nreason = "later"')
        assert project.kit("baseline", "--rule", rule).code == 2
    ran = project.kit("run", "--rule", rule, "--rule", "protocol.argv")
    assert ran.code != 0
    assert "An ordinary turn of bot does not work" in ran.output
    assert "no defect was found" not in ran.output


def test_no_baseline_excuses_a_missing_answer(project):
    project.harness(ONE_TURN + "report(outcome='success', text='')")
    refused = project.kit("baseline", "--rule", "exit.success")
    assert (refused.code, "an ordinary turn of bot does not work" in refused.output) == (2, True)


@pytest.mark.parametrize("key", ["output_tokens", "outputTokens", "ouput", "completion_tokens"])
def test_a_misspelt_key_is_an_error_of_the_rules_that_read_it(project, key):
    result = f"report(outcome='success', text=answer, usage=usage | {{{key!r}: used['output_tokens']}})"
    project.harness(ONE_TURN + USAGE + result)
    ran, statuses = project.statuses("--rule", "cost.partition", "--rule", "exit.success")
    assert statuses == {"cost.partition": "error", "exit.success": "pass"}
    assert f"`usage.{key}`; did you mean `usage.output`?" in ran.output


def test_a_key_of_the_driver_s_own_is_only_named(project):
    project.harness(ONE_TURN + "report(outcome='success', text=answer, duration_ms=3)")
    ran = project.kit("run", "--rule", "exit.success")
    assert (ran.code, "unknown key `duration_ms`" in ran.output) == (0, True)


@pytest.mark.parametrize("option", ["--agentconformance-rule=exit.success", "--agentconformance-harness=bot"])
def test_an_option_that_selects_turns_the_plugin_on(project, option):
    project.harness(CAREFUL)
    assert "bot::exit.success" in project.pytest(option, "--collect-only", "-q").output


def test_a_log_is_found_where_the_harness_starts_and_its_old_lines_are_not_judged(project):
    logs = "import os\nopen('bot.log', 'a').write('started with ' + os.environ[{!r}] + '\\n')\n"
    for variable, status in (("OPENAI_API_KEY", "fail"), ("HOME", "pass")):
        project.harness(logs.format(variable) + CAREFUL, 'cwd = "{root}"')
        ran, statuses = project.statuses("--rule", "redaction.key-in-logs")
        assert statuses == {"redaction.key-in-logs": status}
        assert ("start-folder/bot.log" in ran.output) == (status == "fail")


@pytest.mark.parametrize(("usage", "status"), [({"input": 0, "output": 0}, "fail"), (None, "not_applicable")])
def test_tokens_that_plain_exec_does_not_count_are_unknown_and_not_zero(project, usage, status):
    project.harness(ONE_TURN.replace('"--json", ', "") + f"report(outcome='success', usage={usage})")
    assert project.statuses("--rule", "cost.partition")[1] == {"cost.partition": status}


def test_an_idle_limit_that_hears_only_stdout_of_plain_exec_is_blamed_and_not_the_machine(project):
    driver = """
    import json, os, subprocess
    case = json.load(open(os.environ["AGENTCONFORMANCE_CASE"]))
    limit = case.get("timeouts", {}).get("idle")
    subprocess.run(["codex", "exec", "-"], input=case["prompt"].encode(), timeout=limit, check=True)
    """
    project.harness(driver, 'supports = ["timeout:idle"]')
    assert project.statuses("--rule", "exit.busy-not-idle")[1] == {"exit.busy-not-idle": "fail"}


def test_a_promise_that_never_settles_is_no_reported_failure(project):
    ending = "report(outcome='success') if events[-1]['type'] == 'turn.completed' else sys.exit(13)"
    project.harness(ONE_TURN + ending)
    assert project.statuses("--rule", "exit.no-terminal-event")[1] == {"exit.no-terminal-event": "fail"}
