import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft7Validator

from pytest_agentconformance.model.pack import find_pack, shipped_packs
from pytest_agentconformance.transcripts.exec_schema import EVENT
from pytest_agentconformance.transcripts.schema import app_server_schema
from pytest_agentconformance.transcripts.shapes import Shapes

from .conftest import launches
from .test_reading import damage


def request(method, **params):
    return {"id": 1, "method": method, "params": params}


def mismatches(message, *arguments):
    return [*map(str, app_server_schema(find_pack()).mismatches(message, *arguments or ["in"]))]


@pytest.mark.parametrize(
    ("message", "found"),
    [
        (
            request("thread/start", sandbox="readOnly"),
            '$.params.sandbox: expected "read-only", "workspace-write"',
        ),
        (
            request("turn/start", threadId="t", input=[{"type": "text"}]),
            "$.params.input[0].text: expected a string",
        ),
        (
            request("turn/start", threadId="t", input=[{"type": "txt"}]),
            '$.params.input[0].type: expected "text", ',
        ),
        (
            request("thread/strat"),
            '$.method: expected a client request of this release, such as "thread/start"',
        ),
        ({"id": 1, "method": "thread/start"}, "$.params: expected an object, got nothing"),
        (
            {"method": "thread/start", "params": {}},
            "$.id: expected a string or an integer, as thread/start is a",
        ),
        (request("initialized"), "$.id: expected none, as initialized is a notification"),
        ({"id": 1, "error": {"code": -1}}, "$.error.message: expected a string, got nothing"),
        ({"id": 1}, "$.result: expected a result or an error"),
    ],
)
def test_mismatch_names_the_path_and_the_expected_value(message, found):
    (mismatch,) = mismatches(message)
    assert mismatch.startswith(found)


@pytest.mark.parametrize(
    "message",
    [
        request("thread/start", futureField=1) | {"jsonrpc": "2.0"},
        request("account/logout"),
        {"id": "a", "method": "account/logout"},
        {"method": "initialized", "params": {}},
    ],
)
def test_what_codex_accepts_is_no_mismatch(message):
    assert mismatches(message) == []


def test_mismatches_come_in_the_order_of_the_frame():
    assert mismatches(request("turn/interrupt", turnId=1.0, threadId=[])) == [
        "$.params.turnId: expected a string, got 1.0",
        "$.params.threadId: expected a string, got an array",
    ]


def test_ignored_fields_are_found_at_any_depth_but_not_in_free_tables():
    policy = {"type": "readOnly", "network_access": True}
    messages = (
        request("thread/start", approval_policy="never", config={"anything": 1}, colour="red"),
        request("turn/start", threadId="t", input=[], sandboxPolicy=policy),
    )
    assert [
        str(field) for each in messages for field in app_server_schema(find_pack()).ignored_fields(each)
    ] == [
        "$.params.approval_policy (did you mean approvalPolicy?)",
        "$.params.colour",
        "$.params.sandboxPolicy.network_access (did you mean networkAccess?)",
    ]


@pytest.mark.parametrize("pack", shipped_packs(), ids=lambda pack: pack.version)
def test_exec_schema_has_every_field_that_was_recorded(pack):
    events = [
        frame.data for frames in launches("exec", pack.path) for frame in frames if frame.direction == "out"
    ]
    assert events
    assert {path for event in events for path, _ in Shapes({}).unknown_fields(event, EVENT)} == set()


@pytest.fixture(scope="module")
def opened():
    """The newest schema, open to extra fields and overlapping branches, and a frame of each kind."""
    text = json.dumps(find_pack().read("schema.json"))
    document = json.loads(
        text.replace('"additionalProperties": false', '"title": ""').replace("oneOf", "anyOf")
    )
    tables = document["server_notifications"] | document["server_requests"] | document["client_requests"]
    frames = (frame for each in launches("app-server") for frame in each if frame.event in tables)
    kinds = {(frame.event, frame.params.get("item", {}).get("type")): frame for frame in frames}
    return document, [(tables[frame.event]["params"], frame.params) for frame in kinds.values()]


@settings(max_examples=300)
@given(st.data())
def test_choosing_branches_by_tag_changes_no_verdict(opened, data):
    document, samples = opened
    shape, params = samples[data.draw(st.integers(0, len(samples) - 1))]
    # JSON Schema takes 1.0 for an integer, and codex does not.
    damaged = json.loads(json.dumps(damage(params, data)), parse_float=lambda _: 0.5)
    general = Draft7Validator({"definitions": document["definitions"], "allOf": [shape]})
    assert (Shapes(document).mismatches(damaged, shape) == []) == general.is_valid(damaged)
