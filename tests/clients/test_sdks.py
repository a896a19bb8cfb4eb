"""OpenAI's own SDKs, through the drivers in examples/."""

import json
import shutil
import subprocess

import pytest

from pytest_agentconformance._base.vocabulary import Status
from pytest_agentconformance.model.config import load_config
from pytest_agentconformance.model.pack import find_pack

from ..mutants.machinery.checking import built_in_rules, examine
from ..support.tools import ROOT, node, node_project, python_env, real_codex_binary
from .snapshots import assert_snapshot

#: What each is known to do, whatever the snapshot says.
KNOWN = {
    "codex-sdk": {"exit.no-terminal-event": Status.FAIL, "exit.failed-turn": Status.PASS},
    "openai-codex": {"approval.no-handler": Status.NOT_APPLICABLE, "exit.no-terminal-event": Status.PASS},
    "openai-codex-client": {"approval.no-handler": Status.FAIL},
}
#: The rules that run fixed scenarios. What a search finds depends on its seed.
RULES = {rule.id for rule in built_in_rules() if not rule.search}
#: The Python SDK is slow to install and to import.
EACH_SDK = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.sweep] * (name != "codex-sdk")) for name in KNOWN]
)
WHOLE_OR_NOT = pytest.mark.parametrize(
    "whole", [pytest.param(False, id="some"), pytest.param(True, id="all", marks=pytest.mark.sweep)]
)


def installed(name, folder):
    """The example's harness, set up in `folder`, and the packages that it runs on."""
    example = ROOT / "examples" / name.removesuffix("-client")
    shutil.copytree(example, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("node_modules", ".*"))
    harness = load_config(folder / "agentconformance.toml").harness[name]
    if name == "codex-sdk":
        (folder / "node_modules").symlink_to(node_project(example) / "node_modules")
        program, packages = node(), json.loads((example / "package.json").read_text())["dependencies"]
    else:
        pins = (example / "requirements.txt").read_text().split()
        program, packages = python_env(*pins), dict(pin.split("==") for pin in pins)
    return harness.model_copy(update={"command": (str(program), *harness.command[1:])}), packages


def comparable(name, rules, harness):
    """Node 24's readline also cuts at U+2028, and the snapshot is of the releases before it."""
    if name != "codex-sdk":
        return rules
    major = subprocess.check_output([harness.command[0], "-p", "parseInt(process.versions.node)"], text=True)
    return rules - {"stream.line-separators"} if int(major) >= 24 else rules


@EACH_SDK
@WHOLE_OR_NOT
def test_verdicts(name, whole, tmp_path, pytestconfig):
    update = pytestconfig.getoption("--snapshot-update")
    harness, packages = installed(name, tmp_path)
    rules = RULES if whole else set(KNOWN[name])
    report = examine(harness, comparable(name, rules, harness), tmp_path)
    assert {each.rule: each.status for each in report.results if each.rule in KNOWN[name]} == KNOWN[name]
    assert_snapshot(name, report, packages=packages, profile=harness.profile, update=update)


@EACH_SDK
@WHOLE_OR_NOT
def test_real_codex_gives_the_verdicts_of_the_fake(name, whole, tmp_path):
    harness, packages = installed(name, tmp_path)
    rules = comparable(name, RULES if whole else set(KNOWN[name]), harness)
    report = examine(harness, rules, tmp_path, real_codex=real_codex_binary(find_pack().version))
    assert_snapshot(name, report, packages=packages, profile=harness.profile)
