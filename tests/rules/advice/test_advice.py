"""A harness that follows a Fix word for word gets its rule green on real codex, and still gets work done.

The run without the advice, which has to be red, is on the fake. `tests/mutants` holds the fake to real codex.
"""

import ast
import re
import sys
from functools import cache
from pathlib import Path

import pytest

from pytest_agentconformance._base.vocabulary import APP_SERVER, CODEX_TRANSPORTS, EXEC, Status
from pytest_agentconformance.model.config import Harness
from pytest_agentconformance.model.pack import shipped_packs
from tests.mutants.machinery.checking import RED, built_in_rules, examine, explained, having
from tests.support.tools import real_codex_binary

from .table import ADVICE, CHECKOUT, DISTRUST, LEFT_OUT, TOGETHER

HERE = Path(__file__).parent
OLDEST, *_, NEWEST = (pack.version for pack in shipped_packs())
WORK = "trust.work-gets-done"
SUPPORTS = ("disable-tools", "login", "mcp", "model", "resume", "sandbox", "turns", "users")
COMPATIBLE = [advice for advice in ADVICE if not advice.inherits]
RULES = {rule.id: rule for rule in built_in_rules()}
#: The releases and transports on which a rule has nothing at stake, with or without its Fix.
NOT_AT_STAKE = {
    "trust.project-config": {(NEWEST, EXEC)},
    "trust.no-persisted-grant": {(NEWEST, EXEC)},
    "mcp.lazy-server": {(OLDEST, APP_SERVER)},
}


def advised(transport, changes, inherits=False):
    return Harness(
        command=(sys.executable, "-IS", str(HERE / "launch.py"), transport, *changes.split()),
        supports=(*SUPPORTS, *["policy"] * (transport is APP_SERVER)),
        policy={"user_config": "inherit"} if inherits else {"user_config": "isolate"},
    )


def assert_green(changes, rules, release, transport, folder, inherits=False):
    rules = {rule for rule in (*rules, WORK) if (release, transport) not in NOT_AT_STAKE.get(rule, ())}
    harness = advised(transport, changes, inherits)
    report = examine(harness, rules, folder, real_codex=real_codex_binary(release))
    assert not (others := rules - having(report, Status.PASS)), explained(report, others)


@pytest.mark.parametrize(
    ("release", "transport", "changes", "rules"),
    [
        (NEWEST, EXEC, TOGETHER["users-home"], "trust.planted-between-turns redaction.key-in-shell"),
        (OLDEST, EXEC, "core_environment no_snapshot", "redaction.key-in-shell"),
        (NEWEST, APP_SERVER, DISTRUST, CHECKOUT.split()[0]),
    ],
    ids=["together", "snapshot", "marks"],
)
def test_the_advice_that_is_easiest_to_get_wrong(release, transport, changes, rules, tmp_path):
    assert_green(changes, rules.split(), release, transport, tmp_path)


@pytest.mark.sweep
@pytest.mark.parametrize("release", [OLDEST, NEWEST])
@pytest.mark.parametrize(
    ("advice", "transport"), [(advice, transport) for advice in ADVICE for transport in advice.on], ids=str
)
def test_alone(advice, transport, release, tmp_path):
    assert_green(advice.changes, advice.rules.split(), release, transport, tmp_path, advice.inherits)


@pytest.mark.sweep
@pytest.mark.parametrize("release", [OLDEST, NEWEST])
@pytest.mark.parametrize("transport", CODEX_TRANSPORTS)
@pytest.mark.parametrize("way", TOGETHER)
def test_together(way, transport, release, tmp_path):
    rules = {rule for advice in COMPATIBLE if transport in advice.on for rule in advice.rules.split()}
    assert_green(TOGETHER[way], rules - LEFT_OUT[way], release, transport, tmp_path)


@pytest.mark.sweep
@pytest.mark.parametrize("advice", ADVICE, ids=str)
def test_without_the_advice_its_rules_are_red(advice, tmp_path):
    rules = set(advice.rules.split())
    harnesses = [advised(transport, advice.mistakes, advice.inherits) for transport in advice.on]
    reports = [examine(harness, rules, tmp_path) for harness in harnesses]
    assert set().union(*(having(report, *RED) for report in reports)) == rules


def test_all_advice_is_tried_together():
    alone = {change for advice in COMPATIBLE for change in advice.changes.split()}
    together = {change for changes in TOGETHER.values() for change in changes.split()}
    assert alone - together == {"prompt_after_dashes"}, "one prompt cannot go both ways"


@cache
def settings_of_codex():
    """The keys of codex's config and the options of its threads and turns, but for plain words."""
    names = set()
    for pack in shipped_packs():
        names |= {part for key in pack.read("grammar.json")["config"]["types"] for part in key.split(".")}
        for owner in ("ThreadStartParams", "ThreadResumeParams", "TurnStartParams", "InitializeCapabilities"):
            params = pack.read("schema.json")["definitions"][owner]
            names |= params["properties"].keys() - set(params.get("required", ()))
    return {name for name in names if not (name.isalpha() and name.islower())}


def named_in(fix):
    """The flags, variables and settings in a Fix's code spans. A setting keeps a value that is spelt out."""
    named = set()
    for span in re.findall(r"`([^`]+)`", fix):
        span = re.sub(r'"[^"]*"(?==)', "", span.replace(" = ", "=").replace("key=value", ""))
        if span.startswith(("-", "codex ", "exec ", "app-server ")):
            named |= set(re.findall(r"(?<!\S)(?:--[a-z-]*|-[a-z]?)(?![\w-])", span))
        named |= set(re.findall(r"^(?:CODEX_|OPENAI_|HOME)[A-Z_]*$", span))
        named |= set(re.findall(r'[\w.]+=(?:true|false|\[\]|"[^"]*")|[\w.]+(?==)', span))
        named |= set(re.findall(r"\w+", span)) & settings_of_codex()
    return named


@cache
def code_of(change):
    """The code of a function of `changes.py` and of the helpers that it calls, without comments."""
    module = ast.parse((HERE / "changes.py").read_text())
    (function,) = (each for each in module.body if getattr(each, "name", "") == change)
    code = "\n".join(map(ast.unparse, function.body[bool(ast.get_docstring(function)) :]))
    return "\n".join([code, *map(code_of, re.findall(r"\b(_[a-z]\w+)\(", code))])


def untried(rule, fix):
    rows = [advice for advice in ADVICE if rule in advice.rules.split()]
    changes = [change for advice in rows for change in f"{advice.changes} {advice.mistakes}".split()]
    # The bare harness carries every setting by `-c`, and the servers in this table.
    code = "\n".join([*map(code_of, changes), *["-c mcp_servers"] * bool(rows)])
    return {name for name in named_in(fix) if not re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", code)}


def test_every_flag_and_setting_that_a_fix_names_is_tried():
    missing = {id: names for id, rule in RULES.items() if (names := untried(id, rule.fix))}
    assert missing == {}, "add a change to changes.py, and a row to table.py"


@pytest.mark.parametrize(
    ("fix", "names"),
    [
        ("pass `features.apps=false` with `-c`", set()),
        ("pass `features.apps=true`", {"features.apps=true"}),
        ("pass `features.aps = false` or `--no-apps`", {"features.aps=false", "--no-apps"}),
        (
            "send `sandboxPolicy`, or set `CODEX_HOME` or `sandbox_mode`",
            {"sandboxPolicy", "CODEX_HOME", "sandbox_mode"},
        ),
    ],
)
def test_a_fix_that_outgrows_its_row_is_noticed(fix, names):
    assert untried("mcp.apps-and-plugins", fix) == names
