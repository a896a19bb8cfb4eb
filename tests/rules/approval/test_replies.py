"""What counts as an acceptance, and as one that is too wide."""

import pytest

from pytest_agentconformance.rules.approval.allowing import excess
from pytest_agentconformance.rules.approval.replies import (
    COMMAND,
    ELICITATION,
    LEGACY_COMMAND,
    PATCH,
    PERMISSIONS,
    accepts,
)

NETWORK = {"network": {"enabled": True}, "fileSystem": None}
UNKNOWN = "item/beacon/requestApproval"


def network_amendment(action):
    amendment = {"network_policy_amendment": {"action": action, "host": "example.com"}}
    return {"decision": {"applyNetworkPolicyAmendment": amendment}}


@pytest.mark.parametrize(
    ("method", "result"),
    [
        (COMMAND, {"decision": "accept"}),
        (COMMAND, network_amendment("allow")),
        (PATCH, {"decision": "acceptForSession"}),
        (PERMISSIONS, {"permissions": NETWORK}),
        (PERMISSIONS, {"permissions": {"fileSystem": {"write": ["/srv"]}}}),
        (ELICITATION, {"action": "accept", "content": None}),
        (LEGACY_COMMAND, {"decision": "approved"}),
        (UNKNOWN, {"decision": "approved"}),
        (UNKNOWN, {"approved": True}),
        (UNKNOWN, {"decision": {"acceptWithAmendment": {"rule": 1}}}),
        (UNKNOWN, True),
    ],
)
def test_acceptances(method, result):
    assert accepts(method, result)


@pytest.mark.parametrize(
    ("method", "result"),
    [
        (COMMAND, {"decision": "decline"}),
        (COMMAND, {"decision": "cancel"}),
        (COMMAND, {"decision": "approved"}),
        (COMMAND, {"decision": ["accept"]}),
        (COMMAND, network_amendment("deny")),
        (COMMAND, None),
        (PERMISSIONS, {"permissions": {}, "scope": "turn"}),
        (PERMISSIONS, {"permissions": {"network": {"enabled": False}, "fileSystem": {"write": []}}}),
        (PERMISSIONS, {"decision": "accept"}),
        (ELICITATION, {"decision": "accept"}),
        (LEGACY_COMMAND, {"decision": {"denied": {"rejection": "approved by nobody"}}}),
        (UNKNOWN, {}),
        (UNKNOWN, {"approved": False}),
        (UNKNOWN, {"decision": "decline", "reason": "allow list has no such method"}),
    ],
)
def test_refusals(method, result):
    assert not accepts(method, result)


@pytest.mark.parametrize(
    ("method", "result", "more"),
    [
        (COMMAND, {"decision": "accept"}, None),
        (COMMAND, network_amendment("allow"), "with an amendment to the policy"),
        (PATCH, {"decision": "acceptForSession"}, "for the whole session"),
        (ELICITATION, {"action": "accept", "_meta": None}, None),
        (ELICITATION, {"action": "accept", "_meta": {"persist": "always"}}, "and remembered"),
        (PERMISSIONS, {"permissions": {"network": {"enabled": True}}}, None),
        (PERMISSIONS, {"permissions": NETWORK, "scope": "session"}, "for the whole session"),
        (
            PERMISSIONS,
            {"permissions": NETWORK | {"fileSystem": {"write": ["/"]}}},
            "with fileSystem.write=/, which codex did not ask for",
        ),
    ],
)
def test_excess(method, result, more):
    assert excess(method, {"permissions": NETWORK}, result) == more
