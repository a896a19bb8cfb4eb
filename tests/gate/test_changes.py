"""Changes between packs: all of them, and those that touch one harness."""

import json
import shutil

import pytest

from pytest_agentconformance.gate.changelog import EXPLAINS, EXPLAINS_EFFECTS, changelog
from pytest_agentconformance.gate.fields import Shape, differences
from pytest_agentconformance.gate.used import changes_in_use
from pytest_agentconformance.model.evidence import Evidence
from pytest_agentconformance.model.journal import Frame, Launch
from pytest_agentconformance.model.pack import Pack, find_pack
from pytest_agentconformance.suite.catalogue import load_rules, select

OLD, NEW = find_pack("0.148.0"), find_pack("0.177.3")
TEXT, NULLABLE = {"type": "string"}, {"type": ["string", "null"]}


def table(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def tagged(tag, **properties):
    return table(type={"type": "string", "enum": [tag]}, **properties)


@pytest.mark.parametrize(
    ("value", "old", "new", "sent", "expected"),
    [
        ({"a": "x"}, table(a=TEXT), table(a=TEXT, b=TEXT), True, []),
        ({"a": "x"}, table(a=TEXT, b=TEXT), table(a=TEXT), True, []),
        ({"a": "x"}, table(), table(), True, []),
        ({"a": "x"}, table(a=TEXT), table(), True, [(".a", "is no longer read by codex")]),
        ({"a": "x"}, table(a=TEXT), table(), False, [(".a", "is no longer sent")]),
        ({}, table(a=TEXT), table(["a"], a=TEXT), True, [(".a", "is now required")]),
        ("x", TEXT, NULLABLE, True, []),
        ("x", NULLABLE, TEXT, True, []),
        (None, NULLABLE, TEXT, True, [("", "was null or string, and is now string")]),
        ("x", TEXT, NULLABLE, False, [("", "was string, and is now null or string")]),
        ("x", {"enum": ["x", "y"]}, {"enum": ["x"]}, True, []),
        (
            "y",
            {"enum": ["x", "y"]},
            {"anyOf": [{"enum": ["x"]}, table()]},
            True,
            [("", "can no longer be 'y'")],
        ),
        (
            [{"type": "p", "a": "x"}],
            {"items": {"oneOf": [tagged("p", a=TEXT), tagged("q")]}},
            {"items": {"oneOf": [tagged("p"), tagged("q", a=TEXT)]}},
            True,
            [("[].a", "is no longer read by codex")],
        ),
        ({"type": "p"}, tagged("p"), tagged("q"), True, [("", "no longer has the variant 'p'")]),
    ],
)
def test_only_what_a_frame_touches_counts(value, old, new, sent, expected):
    shapes = (Shape.of([{"$ref": "#/definitions/It"}], {"It": schema}) for schema in (old, new))
    assert list(differences(value, *shapes, sent)) == expected


def used(argv, *methods):
    frames = [Frame(direction="in", text=json.dumps({"id": 1, "method": it, "params": {}})) for it in methods]
    blank = {"supports": (), "pack_path": "", "command": (), "case": {}, "places": {}, "profile": "sdk"}
    run = Evidence(scenario="s", events=(Launch(argv=argv, transport="app-server"), *frames), **blank)
    return [f"{change.subject} {change.text}" for change in changes_in_use([run], OLD, NEW)]


def test_changes_are_narrowed_to_what_the_harness_uses():
    assert used(["-a", "never", "app-server"], "thread/start") == []
    assert used(["-a", "untrusted", "--enable", "personality", "app-server"], "thread/rollback") == [
        "codex --ask-for-approval no longer takes untrusted",
        "personality is removed",
        "thread/rollback is gone",
    ]
    assert used(["mcp-server"]) == ["codex mcp-server is gone"]


def test_the_changelog_covers_every_topic():
    changes = changelog(OLD, NEW)
    told = {(change.topic, change.subject, change.text) for change in changes}
    assert ("behaviour", "lazy_servers", "was false, is now true") in told
    assert ("protocol", "client requests", "loses thread/rollback") in told
    assert {change.topic for change in changes} == {
        "behaviour",
        "tools",
        "features",
        "command line",
        "protocol",
    }
    assert changelog(NEW, NEW) == []


@pytest.mark.parametrize("name", ["lazy_servers", "features", "tools_offered"])
def test_a_probe_that_could_not_run_is_told_as_such(tmp_path, name):
    for file in ("grammar.json", "schema.json"):
        shutil.copy(NEW.path / file, tmp_path)
    (tmp_path / "behaviours.json").write_text(json.dumps(NEW.behaviours | {name: "unknown"}))
    (change,) = changelog(NEW, Pack(tmp_path, "9.9.9"))
    assert (change.subject, change.text) == (name, "could not be measured on the new release")


def test_what_explains_a_rule_names_real_behaviours_and_rules():
    assert (EXPLAINS | EXPLAINS_EFFECTS).keys() <= NEW.behaviours.keys()
    assert all(select(load_rules(), [glob]) for globs in EXPLAINS.values() for glob in globs)
