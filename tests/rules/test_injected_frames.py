"""No rule fails a harness for a frame that codex's schema, or the order of its events, rules out.

Each scenario whose faults make, change or move frames is run, and its frames are checked as they were sent.
"""

import json
from collections import defaultdict

import pytest

from pytest_agentconformance._base.vocabulary import APP_SERVER, CODEX_TRANSPORTS, EXEC
from pytest_agentconformance.faults import Edit, Insert, Play, Postpone, Repeat
from pytest_agentconformance.model.pack import find_pack, shipped_packs
from pytest_agentconformance.model.scenario import Act, Scenario
from pytest_agentconformance.reference.launching import reference_harness
from pytest_agentconformance.rules._shared.items import command_frames
from pytest_agentconformance.stage.runner import run_scenario
from pytest_agentconformance.stage.stand_in import StandIn
from pytest_agentconformance.stage.subject import Subject
from pytest_agentconformance.transcripts.app_server_stream import AppServerStream
from pytest_agentconformance.transcripts.conversation import Release
from pytest_agentconformance.transcripts.exec_stream import ExecStream
from tests.mutants.machinery.checking import built_in_rules

#: A later release may add words. Each made-up one is checked as if it were a word that codex has.
NEW_WORDS = {
    '"logbookClosed"': '"badRequest"',
    '"deferred"': '"completed"',
    '"drifting"': '"idle"',
    '"tideTable"': '"reasoning"',
    '"tide_table"': '"todo_list","items":[]',
    '"thread/tide/updated"': '"thread/compacted"',
    '"tide.updated"': '"error","message":""',
}
#: Its subject is a line that is no frame.
JUNK = "stream.junk-line"
#: A second copy of a reply stands for a late one here, and only a leak of what it holds can fail the rule.
LATE_REPLY = "config-read-late"
STREAMS = {APP_SERVER: AppServerStream, EXEC: ExecStream}


def tampering_scenarios():
    checks = (check for rule in built_in_rules() if rule.id != JUNK for check in rule.checks)
    return {
        f"{check.scenario.name}-{transport}": (check.scenario, transport)
        for check in checks
        for transport in CODEX_TRANSPORTS
        for fault in check.scenario.act.faults
        if isinstance(fault, Edit | Insert | Play | Postpone | Repeat)
        and check.scenario.name != LATE_REPLY
        and transport in check.transports
        and fault.transport in (None, transport)
    }


def violations(scenario, transport, pack, folder):
    run = run_scenario(Subject("reference", reference_harness(transport), folder, StandIn(pack)), scenario)
    streams, found = defaultdict(lambda: STREAMS[transport](Release(pack))), []
    for line, frame in enumerate(run.frames, 1):
        if frame.data and (frame.direction == "out" or transport is APP_SERVER):
            text = frame.text
            for new, known in NEW_WORDS.items():
                text = text.replace(new, known)
            wrong = streams[frame.launch].take(json.loads(text), line, frame.direction)
            found += wrong if frame.direction == "out" else []
    assert streams, "codex sent nothing"
    return found


SCENARIOS = tampering_scenarios()
PACKS = [
    pytest.param(
        pack, id=pack.version, marks=() if pack.version == find_pack().version else pytest.mark.sweep
    )
    for pack in shipped_packs()
]


@pytest.mark.parametrize("pack", PACKS)
@pytest.mark.parametrize("name", SCENARIOS)
def test_codex_could_send_the_frames(name, pack, tmp_path):
    assert violations(*SCENARIOS[name], pack, tmp_path) == []


@pytest.mark.parametrize(
    ("fault", "transport", "complaint"),
    [
        (Insert("turn", command_frames(APP_SERVER, "x", "deferred")[1:]), APP_SERVER, "after item/started"),
        (Edit("usage", remove=("/usage",)), EXEC, "$.usage: expected"),
        (Postpone("turn"), APP_SERVER, "turn/started comes after"),
    ],
    ids=["never-started", "field-missing", "out-of-order"],
)
def test_impossible_frame_is_noticed(fault, transport, complaint, tmp_path):
    scenario = Scenario("impossible", "", Act(faults=(fault,)))
    assert complaint in "\n".join(violations(scenario, transport, find_pack(), tmp_path))
