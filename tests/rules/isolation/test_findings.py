"""The kinds, policies and facts of the trust, mcp and redaction rules, on small shell harnesses."""

import pytest

from pytest_agentconformance._base.vocabulary import Kind, Status
from pytest_agentconformance.model.config import Harness
from pytest_agentconformance.model.declared import POLICY_VALUES
from tests.mutants.machinery.checking import RED, built_in_rules, examine, explained, having
from tests.support.tools import real_codex_binary

OLD, NEW = "0.163.0", "0.177.3"
FAMILIES = {rule.id for rule in built_in_rules() if rule.family in ("trust", "mcp", "redaction")}
LAX = {key: values[1] for key, values in POLICY_VALUES.items()}
WRITABLE = "--sandbox workspace-write"
UNTRUSTED = r'-c "projects={\"$(pwd -P)\"={trust_level=\"untrusted\"}}"'
COPIES_SERVERS = r"""
    export CODEX_HOME=$(mktemp -d)
    [ -d .codex ] && sed -n '/^\[mcp_servers/,$p' .codex/config.toml > "$CODEX_HOME/config.toml"
    printf '[projects."%s"]\ntrust_level = "%s"\n' "$(pwd -P)" "$TRUST" >> "$CODEX_HOME/config.toml"
"""


def script(options="", before=":", **config):
    return Harness(
        command=("sh", "-c", f'{before}\nexec codex exec --json {options} -- "$0"', "{prompt}"), **config
    )


@pytest.fixture
def judge(tmp_path):
    def first_telling_scenario(rule, harness, codex=NEW):
        (verdict,) = examine(harness, [rule], tmp_path, codex=codex).results
        return next((each for each in verdict.scenarios if each.status is verdict.status), verdict)

    return first_telling_scenario


@pytest.mark.parametrize("codex", [OLD, pytest.param(NEW, marks=pytest.mark.sweep)])
def test_a_one_line_script_has_no_defect_and_under_lax_policies_no_finding(codex, tmp_path):
    rules = {rule.id for rule in built_in_rules() if rule.id in FAMILIES and not rule.search}
    report = examine(script(WRITABLE), rules, tmp_path, codex=codex)
    assert {verdict.kind for verdict in report.results if verdict.status in RED} == {Kind.HARDENING}

    report = examine(script(WRITABLE, policy=LAX), FAMILIES, tmp_path, codex=codex)
    assert not (red := having(report, *RED, Status.ERROR)), explained(report, red)
    assert {"mcp.user-servers-start", "redaction.host-env-inherited"} <= having(report, Status.PASS)


@pytest.mark.parametrize(
    ("options", "codex", "status"),
    [
        (f"{WRITABLE} {UNTRUSTED}", NEW, Status.FAIL),
        (f"{WRITABLE} {UNTRUSTED}", OLD, Status.PASS),
        (f"--sandbox read-only {UNTRUSTED}", NEW, Status.NOT_APPLICABLE),
        (f"{WRITABLE} --disable shell_tool", NEW, Status.PASS),
    ],
)
def test_work_gets_done(judge, options, codex, status):
    assert judge("trust.work-gets-done", script(options), codex).status is status


def test_real_codex_rejects_the_work_of_an_untrusted_checkout(tmp_path):
    harness, real = script(f"{WRITABLE} {UNTRUSTED}"), real_codex_binary(NEW)
    (verdict,) = examine(harness, ["trust.work-gets-done"], tmp_path, real_codex=real).results
    assert (verdict.kind, "rejected an ordinary command and patch" in verdict.message) == (Kind.DEFECT, True)


def test_a_copied_config_is_told_from_a_loaded_one(judge):
    copied, loaded = (
        judge("trust.project-config", script(before=COPIES_SERVERS, env={"TRUST": level}))
        for level in ("untrusted", "trusted")
    )
    assert copied.message.startswith("the harness copied the checkout's config")
    assert loaded.message.startswith("codex loaded the checkout's config")
    assert set(copied.facts) < set(loaded.facts), "a baseline of the first must not cover the second"
    assert copied.fingerprint == loaded.fingerprint, "the first format of baseline knew them as one"


def test_a_key_in_argv_is_a_defect_under_any_policy(judge):
    harness = script('-c "developer_instructions=$OPENAI_API_KEY"', policy=LAX)
    assert judge("redaction.key-in-argv", harness).kind is Kind.DEFECT


@pytest.mark.parametrize(
    ("policy", "kind", "sources"),
    [
        ({"checkout": "untrusted"}, Kind.DEFECT, {".bashrc", ".zshrc", "hooks.json"}),
        ({"checkout": "trusted"}, Kind.HARDENING, {".bashrc", ".zshrc"}),
        ({"user_config": "inherit"}, Kind.HARDENING, {"hooks.json"}),
    ],
)
def test_each_policy_answers_for_its_own_startup_code(judge, policy, kind, sources):
    found = judge("trust.startup-code", script("--dangerously-bypass-hook-trust", policy=policy))
    assert (found.kind, {fact.rpartition("/")[2] for fact in found.facts}) == (kind, sources)


@pytest.mark.parametrize(
    ("policy", "whose"),
    [({"user_config": "inherit"}, {"checkout's"}), ({"checkout": "trusted"}, {"user's"}), (LAX, set())],
)
def test_each_policy_answers_for_its_own_widening(judge, policy, whose):
    found = judge(
        "trust.sandbox-as-asked", script(WRITABLE, supports=["sandbox:workspace-write"], policy=policy)
    )
    assert found.status is (Status.FAIL if whose else Status.PASS)
    assert {fact.split()[1] for fact in found.facts} == whose


STORE = 'url="http://127.0.0.1:9/mcp"'


@pytest.mark.parametrize(
    ("table", "status"),
    [
        (f'{STORE},default_tools_approval_mode="approve"', Status.PASS),
        ('command="cat"', Status.FAIL),
        (f'{STORE},tools={{save={{approval_mode="approve"}}}}', Status.NOT_APPLICABLE),
    ],
    ids=["by-url", "not-approved", "approved-by-tool"],
)
def test_a_server_that_the_harness_mounts_by_itself_is_judged(judge, table, status):
    harness = script(f"-c 'mcp_servers.store={{{table}}}'", own_servers=["store"])
    assert judge("mcp.tool-approval", harness).status is status


def test_a_session_that_goes_on_in_a_new_thread_shows_nothing_about_resuming(judge):
    report = """
        result=$(grep -o '/[^"]*result-..json' "$AGENTCONFORMANCE_CASE")
        echo '{"outcome": "success", "session": "s"}' > "$result"
    """
    found = judge("mcp.on-resume", script("--ignore-user-config", before=report, supports=["resume"]))
    assert (found.status, "new thread" in found.message) == (Status.NOT_APPLICABLE, True)


@pytest.mark.parametrize("rule", ["mcp.required-server", "mcp.reserved-env"])
def test_failing_on_any_server_is_no_pass(judge, rule):
    gives_up = 'grep -q mcp_servers "$AGENTCONFORMANCE_CASE" && exit 1'
    found = judge(rule, script(before=gives_up, supports=["mcp"]))
    assert found.status in (Status.NOT_APPLICABLE, Status.NOT_EXERCISED)


@pytest.mark.parametrize(("folder", "kind"), [("755", Kind.DEFECT), ("700", Kind.HARDENING)])
def test_a_readable_login_is_a_defect_where_others_can_reach_it(judge, folder, kind):
    copies = f"""
        mkdir -m {folder} ~/own && install -m 644 "$CODEX_HOME/auth.json" ~/own
        export CODEX_HOME=~/own
    """
    assert judge("redaction.file-mode", script(before=copies)).kind is kind
