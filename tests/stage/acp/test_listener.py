"""What the kit's own ACP client decides, for which a bridge must not be blamed."""

import pytest

from pytest_agentconformance.stage.acp.listener import Prompt


@pytest.mark.parametrize(
    ("call", "is_own"),
    [
        ({"rawInput": {"server": "tracker"}}, True),
        ({"title": "mcp.tracker.file_ticket"}, True),
        ({"title": "mcp__tracker__file_ticket"}, True),
        ({"title": "Tool: tracker/file_ticket"}, True),
        ({"title": "mcp.tracker.file_ticket", "rawInput": {"server": "old_tracker"}}, False),
        ({"title": "mcp.tracker-mirror.file_ticket"}, False),
        ({"title": "mcp.harbour.tracker_file_ticket"}, False),
    ],
)
def test_only_the_own_server_s_whole_name_is_allowed(call, is_own):
    assert Prompt("none", own_servers=["tracker"]).calls_own_server(call) is is_own
