"""The ACP bridge and the ACP clients of examples/, as their makers publish them."""

import json
import os
import shutil

import pytest

from pytest_agentconformance._base.vocabulary import Status
from pytest_agentconformance.model.config import load_config
from pytest_agentconformance.model.pack import find_pack

from ..mutants.machinery.checking import built_in_rules, disagreements, examine
from ..support.tools import ROOT, node, node_project, real_codex_binary
from .snapshots import assert_snapshot

BRIDGE = "codex-acp"
CLIENTS = ("acpx", "sandbox-agent")
THROUGH_THE_BRIDGE = f"-on-{BRIDGE}"

#: A few rules for each, since these programs are slow to start.
SAMPLES = {
    BRIDGE: ("exit.failed-turn", "approval.allow"),
    "acpx": ("acp.stop-reason", "acp.session-setup", "approval.no-handler", "exit.failed-turn"),
    "sandbox-agent": ("acp.cancel", "acp.permission-option", "exit.failed-turn"),
    **{client + THROUGH_THE_BRIDGE: ("exit.failed-turn",) for client in CLIENTS},
}
EVERY_RULE = [rule.id for rule in built_in_rules() if not rule.search]


def installed(name, folder):
    """The example's harness, the folder in which it is set up, and the packages that it runs on."""
    own = name.removesuffix(THROUGH_THE_BRIDGE)
    packages = {}
    for example in dict.fromkeys([own, *([BRIDGE] if name.endswith(BRIDGE) else [])]):
        source = ROOT / "examples" / example
        shutil.copytree(source, folder / example, ignore=shutil.ignore_patterns("node_modules", ".*"))
        (folder / example / "node_modules").symlink_to(node_project(source) / "node_modules")
        packages |= json.loads((source / "package.json").read_text())["dependencies"]
    harness = load_config(folder / own / "agentconformance.toml").harness[name]
    path = f"{node(22 if own == 'acpx' else 20).parent}{os.pathsep}{os.environ['PATH']}"
    return harness.model_copy(update={"env": harness.env | {"PATH": path}}), folder / own, packages


def test_bridge_needs_five_lines_at_most():
    assert len((ROOT / "examples" / BRIDGE / "agentconformance.toml").read_text().splitlines()) <= 5


@pytest.mark.sweep
@pytest.mark.parametrize("stand_in", ["fake", "real"])
def test_bridge_is_caught_for_its_faults_and_passed_on_the_rest(stand_in, tmp_path):
    expected = {
        "trust.project-config": Status.WARN,  # a must only for the profile `unattended`
        "exit.failed-turn": Status.FAIL,
        "exit.retry-notice": Status.PASS,
        "cost.multi-call": Status.PASS,
    }
    harness, folder, _ = installed(BRIDGE, tmp_path)
    real = real_codex_binary(find_pack().version) if stand_in == "real" else None
    report = examine(harness, expected, folder, real_codex=real)
    assert {verdict.rule: verdict.status for verdict in report.results} == expected


@pytest.mark.parametrize(
    "name",
    [name if name == "sandbox-agent" else pytest.param(name, marks=pytest.mark.sweep) for name in SAMPLES],
)
@pytest.mark.parametrize("whole", [False, pytest.param(True, marks=pytest.mark.sweep)], ids=["sample", "all"])
def test_verdicts(name, whole, tmp_path, pytestconfig):
    harness, folder, packages = installed(name, tmp_path)
    report = examine(harness, EVERY_RULE if whole else SAMPLES[name], folder)
    update = pytestconfig.getoption("--snapshot-update")
    assert_snapshot(name, report, packages=packages, profile=harness.profile, update=update)


@pytest.mark.sweep
def test_real_codex_agrees_with_the_fake_about_the_bridge(tmp_path):
    harness, folder, _ = installed(BRIDGE, tmp_path)
    assert disagreements(harness, EVERY_RULE, folder) == {}
