"""A harness is never blamed for a frame that its release of codex could not have sent."""

import pytest

from pytest_agentconformance._base.vocabulary import APP_SERVER, EXEC
from pytest_agentconformance.faults import Ask, Insert
from pytest_agentconformance.model.pack import shipped_packs
from pytest_agentconformance.suite.catalogue import load_rules
from pytest_agentconformance.transcripts.schema import app_server_schema


def injected_frames():
    for rule in load_rules():
        # That rule is about requests which no schema has.
        if rule.family in ("approval", "cost", "redaction") and rule.id != "approval.unknown-request":
            scenarios = [check.scenario for check in rule.checks if APP_SERVER in check.transports]
            for fault in (fault for each in scenarios for act in each.acts for fault in act.faults):
                if isinstance(fault, Ask):
                    yield {"id": fault.id, "method": fault.method, "params": fault.params}
                elif isinstance(fault, Insert) and fault.transport is not EXEC:
                    yield from fault.lines


@pytest.mark.parametrize("pack", shipped_packs(), ids=lambda pack: pack.version)
def test_injected_frames_fit_the_schema(pack):
    schema, frames = app_server_schema(pack), list(injected_frames())
    requests = {frame["method"] for frame in frames if "id" in frame}
    assert requests >= set(schema.methods("out", request=True)) - {"currentTime/read"}
    assert [
        (frame["method"], str(wrong)) for frame in frames for wrong in schema.mismatches(frame, "out")
    ] == []
