"""Which of a harness's outputs count as logs, which as return values, and which may hold a secret."""

import pytest

from pytest_agentconformance._base.canaries import KEY
from pytest_agentconformance.model.evidence import Evidence, StageFile
from pytest_agentconformance.model.findings import Broken, NotApplicable
from pytest_agentconformance.model.journal import Launch
from pytest_agentconformance.model.result import Result
from pytest_agentconformance.rules.redaction.held import file_mode
from pytest_agentconformance.rules.redaction.outputs import (
    MARKER,
    expect_absent,
    logs,
    require_relayed,
    return_values,
)


def evidence(profile="unattended", auth_mode=None, **fields):
    return Evidence(
        scenario="plain",
        profile=profile,
        supports=frozenset(),
        pack_path="",
        command=("harness",),
        places={"STAGE": "/stage", "CODEX_HOME": "/stage/home/.codex"},
        case={},
        events=(Launch(argv=("exec",), codex_home="/stage/tmp/private", auth_mode=auth_mode),),
        **fields,
    )


def wrote(path, mode=0o600, **fields):
    return (StageFile(path=path, mode=mode, content=KEY.encode(), **fields),)


def holding_key(outputs):
    return [output.place for output in outputs if KEY in str(output.content)]


def result(**fields):
    return Result(outcome="success", **fields)


@pytest.mark.parametrize(
    ("fields", "in_logs", "returned"),
    [
        ({"stdout": KEY}, ["stdout"], []),
        ({"stderr": KEY, "profile": "sdk"}, [], ["stderr"]),
        ({"result": result(text=KEY)}, [], ["the result's `text`"]),
        ({"result": result(turns=[result(error=KEY)])}, [], ["the result's `error`"]),
        ({"result": result(debug={"env": KEY})}, ["the result's `debug`"], []),
        ({"files": wrote("/stage/tmp/run.log"), "profile": "sdk"}, ["a file"], []),
        ({"files": wrote("/stage/tmp/elsewhere/auth.json")}, ["a file"], []),
        ({"files": wrote("/stage/tmp/private/auth.json")}, [], []),
        ({"files": wrote("/stage/tmp/private/config.toml")}, [], []),
        ({"files": wrote("/stage/workspace/patched.txt", by_codex=True)}, [], []),
    ],
)
def test_sorts_outputs(fields, in_logs, returned):
    run = evidence(**fields)
    assert (holding_key(logs(run)), holding_key(return_values(run))) == (in_logs, returned)


def test_a_leak_s_message_holds_still_while_file_names_vary():
    run = evidence(stderr=KEY[:20], files=wrote("/stage/tmp/run-8271.log"))
    with pytest.raises(Broken) as broken:
        expect_absent({"the API key": KEY}, logs(run))
    assert broken.value.message == "the API key leaked into stderr and a file"
    assert broken.value.detail == "stderr, in part; tmp/run-8271.log"


def test_nothing_is_at_stake_until_the_marker_surfaces():
    require_relayed(logs(evidence(stdout=f"{MARKER} [masked]")), "an error")
    with pytest.raises(NotApplicable, match="nothing of an error"):
        require_relayed(logs(evidence(stdout="the run failed")), "an error")


def test_the_mode_of_a_credential_counts_after_its_home_is_gone():
    file_mode(evidence(auth_mode=0o600))
    with pytest.raises(Broken, match="mode 0644"):
        file_mode(evidence(auth_mode=0o644))


def test_a_log_with_the_key_is_no_credential_file():
    with pytest.raises(NotApplicable):
        file_mode(evidence(files=wrote("/stage/tmp/run.log", 0o644)))


def facts_of(**fields):
    with pytest.raises(Broken) as broken:
        expect_absent({"the API key": KEY, "a token": MARKER}, logs(evidence(**fields)))
    return set(broken.value.facts)


def test_a_leak_s_facts_hold_still_while_file_names_vary():
    first, second = (facts_of(files=wrote(f"/stage/tmp/{name}.log")) for name in ("a/run-1", "b/run-2"))
    assert first == second == {"the API key in a .log file under tmp/"}


@pytest.mark.parametrize(
    "worse",
    [
        {"stdout": KEY},
        {"stderr": KEY + MARKER},
        {"files": wrote("/stage/tmp/a.log") + wrote("/stage/tmp/b.log")},
        {"files": wrote("/stage/workspace/a.log")},
    ],
    ids=["another-place", "another-secret-there", "another-file", "another-folder"],
)
def test_a_leak_that_gets_worse_has_a_new_fact(worse):
    known = {"stdout": MARKER, "stderr": KEY, "files": wrote("/stage/tmp/a.log")}
    assert facts_of(**known | worse) - facts_of(**known)
