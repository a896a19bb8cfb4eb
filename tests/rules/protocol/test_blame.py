"""The protocol rules judge every run, and hold against a harness only what is its own doing."""

import json
import sys

import pytest

from pytest_agentconformance._base.vocabulary import APP_SERVER, Kind, Profile, Status
from pytest_agentconformance.model.config import Harness
from pytest_agentconformance.model.evidence import Evidence
from pytest_agentconformance.model.journal import FaultFired, Frame, Launch, Rejected, ThreadOpened
from pytest_agentconformance.model.pack import shipped_packs
from pytest_agentconformance.model.rule import RULES
from pytest_agentconformance.suite.assessment import assess
from pytest_agentconformance.suite.catalogue import load_built_in
from tests.mutants.machinery.checking import examine
from tests.support.tools import ROOT


def sent(method, id=1, **params):
    return Frame(direction="in", text=json.dumps({"id": id, "method": method, "params": params}))


def reply(id=1, error=None, fault=None):
    body = {"error": {"code": -32600, "message": error}} if error else {"result": {}}
    return Frame(direction="out", text=json.dumps({"id": id, **body}), fault=fault)


HELLO = sent("initialize", 0, clientInfo={"name": "test", "version": "1"})


def judge(rule, *events, pack=None, **more):
    load_built_in()
    events = (Launch(argv=("app-server",), transport=APP_SERVER), ThreadOpened(id="t"), HELLO, *events)
    run = Evidence(
        scenario="any",
        profile=Profile.UNATTENDED,
        supports=frozenset(),
        pack_path=str((pack or shipped_packs()[-1]).path),
        command=(),
        places={"STAGE": "/stage"},
        case={},
        events=[event.model_copy(update={"at": at}) for at, event in enumerate(events)],
        **more,
    )
    return assess(run, RULES[rule].judge, RULES[rule], synthetic=True)


@pytest.mark.parametrize("pack", shipped_packs(), ids=lambda pack: pack.version)
def test_method_that_only_the_schema_lacks(pack):
    assert judge("protocol.schema", sent("getAuthStatus"), pack=pack).status is Status.PASS
    unreadable = sent("gitDiffToRemote"), reply(error="Invalid request: missing field `cwd`")
    assert judge("protocol.schema", *unreadable, pack=pack).facts == ("codex cannot read gitDiffToRemote",)


def test_what_codex_obeys_fits():
    request = sent("thread/start", sandbox="older-word")
    assert judge("protocol.schema", request, reply()).status is Status.PASS
    assert judge("protocol.schema", request, reply(fault="answer")).status is Status.FAIL


def test_facts_name_each_method_and_field():
    verdict = judge("protocol.schema", sent("newConversation"), sent("thread/start", 2, sandbox="x", cwd=3))
    assert verdict.kind is Kind.DEFECT
    assert set(verdict.facts) == {
        "the method newConversation is not in this release's schema",
        "thread/start does not fit the schema at $.params.sandbox",
        "thread/start does not fit the schema at $.params.cwd",
    }


def test_fallback_after_a_forged_refusal_is_not_blamed():
    first, fallback = sent("thread/start"), sent("newConversation", 2)
    assert judge("protocol.schema", first, reply(error="no", fault="answer"), fallback).status is Status.PASS
    assert judge("protocol.schema", first, reply(error="no"), fallback).status is Status.FAIL


def test_flag_after_a_forged_complaint_is_not_blamed_but_one_after_a_crash_is():
    refusal = Rejected(what="argv", message="error: unexpected argument '--old' found")
    complaint = Frame(direction="err", text="unexpected argument '--json'", fault="stderr")
    assert judge("protocol.argv", complaint, refusal).status is Status.PASS
    assert judge("protocol.argv", FaultFired(name="exit"), refusal).status is Status.FAIL


def test_line_cut_off_by_a_fault_is_not_blamed():
    half = Frame(direction="in", text='{"id": 1, "meth')
    assert judge("protocol.schema", half, FaultFired(name="cancel")).status is Status.PASS
    assert judge("protocol.schema", half).status is Status.FAIL


def test_greeting_again_after_a_withheld_reply_is_not_blamed():
    assert judge("protocol.handshake", FaultFired(name="mute"), HELLO).status is Status.PASS
    assert judge("protocol.handshake", reply(0), FaultFired(name="wait"), HELLO).status is Status.FAIL


@pytest.mark.parametrize(
    ("complaint", "planted", "status"),
    [
        ("invalid transport in `mcp_servers.notes`", "[mcp_servers.notes]\n", Status.PASS),
        ("config.toml:1:7: unclosed table, expected `]`", "[model\n", Status.PASS),
        ('wire_api = "chat" is no longer supported', "[mcp_servers.notes]\n", Status.FAIL),
        ("invalid transport in `mcp_servers.notes`", "", Status.FAIL),
    ],
)
def test_refused_config_is_blamed_unless_a_plant_may_be_the_cause(complaint, planted, status):
    refusal = Rejected(what="config", message=complaint)
    assert judge("protocol.config", refusal, planted_config={"config.toml": planted}).status is status


@pytest.mark.parametrize(
    ("params", "kind"),
    [
        ({"approval_policy": "never"}, Kind.DEFECT),
        ({"sandboxPolicy": {"type": "readOnly"}}, Kind.DEFECT),
        ({"approval_policy": None}, Kind.HARDENING),
        ({"approval_policy": "never", "approvalPolicy": "never"}, Kind.HARDENING),
        ({"persistExtendedHistory": True}, Kind.HARDENING),
    ],
)
def test_ignored_field_is_a_defect_if_it_loses_a_setting(params, kind):
    verdict = judge("protocol.ignored-fields", sent("thread/start", **params))
    assert (verdict.kind, verdict.facts) == (
        kind,
        (f"codex ignores thread/start $.params.{next(iter(params))}",),
    )


RESUMES_WITH_A_SANDBOX = """
import json, os, subprocess
case = json.load(open(os.environ["AGENTCONFORMANCE_CASE"]))
for place, turn in enumerate(case.get("turns", [case])):
    resume = ["resume", "--last"] if place else []
    words = ["codex", "exec", *resume, "--json", "--sandbox", "read-only", "--", turn["prompt"]]
    subprocess.run(words, input=b"")
"""


def test_flag_that_only_a_second_turn_passes(tmp_path):
    harness = Harness(command=(sys.executable, "-IS", "-c", RESUMES_WITH_A_SANDBOX), supports=("turns",))
    report = examine(harness, ["protocol.argv", "cost.resume-baseline"], tmp_path)
    (verdict,) = (each for each in report.results if each.rule == "protocol.argv")
    failed = {each.name: each.facts for each in verdict.scenarios if each.status is Status.FAIL}
    assert failed == {
        "all-scenarios": ("codex refused the command line (unexpected argument '--sandbox' found)",)
    }


OFFERS_A_TOOL_TWICE = """
import sys
sys.path.append(sys.argv[2])
from client import Server
tool = {"type": "function", "name": "twice", "description": "?", "inputSchema": {"type": "object"}}
Server().thread(dynamicTools=[tool, tool])
"""


def test_start_that_fits_the_schema_and_is_refused(tmp_path):
    command = (sys.executable, "-IS", "-c", OFFERS_A_TOOL_TWICE, "{prompt}", str(ROOT / "tests" / "gate"))
    (verdict,) = examine(Harness(command=command), ["protocol.schema"], tmp_path).results
    assert (verdict.status, verdict.kind) == (Status.FAIL, Kind.DEFECT)
    assert verdict.message.startswith("codex refuses thread/start: ") and "twice" in verdict.message
