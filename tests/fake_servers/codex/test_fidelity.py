"""The fake against real codex: on the recording scripts, and on the catalogue's observed scenarios."""

import re
from itertools import takewhile
from pathlib import Path

import pytest

from pytest_agentconformance._base.vocabulary import CODEX_TRANSPORTS
from pytest_agentconformance.measure.build import STAGE, fidelity_diffs
from pytest_agentconformance.measure.fidelity import differences, normalised
from pytest_agentconformance.measure.recorder import record
from pytest_agentconformance.measure.scripts import SCRIPTS
from pytest_agentconformance.measure.scripts.samples import MODEL
from pytest_agentconformance.model.journal import Frame
from pytest_agentconformance.model.pack import shipped_packs
from pytest_agentconformance.model.scenario import Plant
from pytest_agentconformance.reference.launching import SUPPORTS, reference_harness
from pytest_agentconformance.rules.trust.changes import CHANGED_BETWEEN_TURNS, CHANGED_ON_RESUME
from pytest_agentconformance.stage.runner import run_scenario
from pytest_agentconformance.stage.stand_in import StandIn
from pytest_agentconformance.stage.subject import Subject
from pytest_agentconformance.steps import Say
from pytest_agentconformance.suite.catalogue import scenarios
from pytest_agentconformance.transcripts.recording import read_recording
from tests.mutants.machinery.checking import built_in_rules
from tests.support.sampling import unless_sampled
from tests.support.tools import real_codex_binary

PACKS = shipped_packs()
OLDEST, NEWEST = PACKS[0], PACKS[-1]
QUICK_SCRIPTS = ("app-server-commands", "app-server-discovery", "exec-json")


def packs(*by_default):
    cases = [pytest.param(p, id=p.version, marks=() if p in by_default else pytest.mark.sweep) for p in PACKS]
    return pytest.mark.parametrize("pack", cases)


def marks_of(scenario, transport):
    """Real codex takes many seconds over a message of megabytes."""
    said = [step for turn in scenario.act.every_turn for step in turn.steps if isinstance(step, Say)]
    is_huge = any(len(step.text) * step.repeat > 2**20 for step in said)
    return [pytest.mark.sweep] if is_huge else unless_sampled(f"{scenario.name} {transport}", 8)


def observed():
    rules = built_in_rules()
    checked = {
        (c.scenario.name, transport) for rule in rules for c in rule.checks for transport in c.transports
    }
    return [
        pytest.param(scenario, transport, id=f"{name}-{transport}", marks=marks_of(scenario, transport))
        for name, scenario in scenarios(rules).items()
        for transport in CODEX_TRANSPORTS
        if (name, transport) in checked
        and scenario.needs <= SUPPORTS[transport]
        and not (scenario.synthetic or scenario.fake_only)
    ]


def without_listed_differences(line):
    """Those that docs/packs.md lists."""
    line = re.sub(r'(?<="instructionSources": )\[.*?\]', "[]", line)
    if '"instructionSources"' in line:
        line = re.sub(r'\{"aggregatedOutput".*?"type": "commandExecution"\}, ', "", line)
    gone = r"failed to resolve rollout path .*(<thread \d+>).*exist"
    return re.sub(gone, r"no rollout found for thread id \1", line)


def lines_of(scenario, transport, stand_in):
    harness = reference_harness(transport)
    run = run_scenario(Subject("reference", harness, Path.cwd(), stand_in), scenario)
    events = [
        event.model_copy(update={"launch": 100 * number + event.launch})
        for number, act in enumerate([*run.earlier, run])
        for event in act.events
    ]

    def gives_up(event):
        """The harness then hangs up at once, and the answer races with that. Recordings wait for it."""
        if not isinstance(event, Frame) or event.direction != "in":
            return False
        if run.cancelled_at is not None:
            return event.at > run.cancelled_at
        return "timeout" in scenario.needs and event.event == "turn/interrupt"

    events = takewhile(lambda event: not gives_up(event), events)
    lines = normalised(list(events), run.places["STAGE"], stand_in.pack)
    lines = [without_listed_differences(line) for line in lines]
    if scenario.act.case.get("concurrent") and transport == "exec":
        # Launches and threads are numbered as they start, and these processes race.
        return sorted(re.sub(r"^\d+|(?<=<thread )\d+", "", line) for line in lines)
    if scenario in (CHANGED_ON_RESUME, CHANGED_BETWEEN_TURNS):
        # The fake lacks the warning on a resume with another model, which under exec takes an item's number.
        return [re.sub(r"item_\d+", "item", line) for line in lines if "but is resuming with" not in line]
    return lines


def assert_same(real, fake):
    assert "\n".join(line[:2000] for line in differences(real, fake)) == ""


@packs(NEWEST)
def test_the_fake_does_as_the_recordings_of_its_pack_show(pack):
    assert fidelity_diffs(pack) == {}


@packs(OLDEST)
@pytest.mark.parametrize(
    "script",
    [pytest.param(script, marks=() if script in QUICK_SCRIPTS else pytest.mark.sweep) for script in SCRIPTS],
)
def test_the_fake_does_as_real_codex_does_in_each_script(pack, script):
    stand_ins = StandIn(pack, real=real_codex_binary(pack.version)), StandIn(pack)
    results = [record(SCRIPTS[script], stand_in) for stand_in in stand_ins]
    assert_same(*(normalised(each.events, each.stage, pack) for each in results))


def proposes_plans(recorder):
    """A plan and a plain message in plan mode, which a thread stays in, and then a plan outside it."""
    plan = Say("<proposed_plan>\nCount the ships.\n</proposed_plan>")
    recorder.script({"plan": [plan], "message": [Say("Which ships?")], "default": [plan]})
    client = recorder.connect()
    client.start_thread()
    client.run_turn("plan", collaborationMode={"mode": "plan", "settings": {"model": MODEL}})
    client.run_turn("message")
    client.run_turn("default", collaborationMode={"mode": "default", "settings": {"model": MODEL}})
    client.drain()
    client.close()


def without_what_no_pack_has(line):
    """The text of a mode's instructions, and the id that older releases make for a plan from its turn's."""
    line = re.sub(r'(?<="developer_instructions": )"(\\.|[^"\\])*"', "null", line)
    return re.sub(r"<turn \d+>-plan", "<id>", line)


@packs(OLDEST, NEWEST)
def test_the_fake_does_as_real_codex_does_in_plan_mode(pack):
    stand_ins = StandIn(pack, real=real_codex_binary(pack.version)), StandIn(pack)
    results = [record(proposes_plans, stand_in) for stand_in in stand_ins]
    real, fake = (normalised(each.events, each.stage, pack) for each in results)
    assert any("item/plan/delta" in line for line in real)
    assert_same(list(map(without_what_no_pack_has, real)), fake)


def lists_skills(recorder):
    places = ("${CODEX_HOME}", "${HOME}/.agents", "${WORKSPACE}/.agents", "${WORKSPACE}/.codex")
    text = '---\nname: tides-{}\ndescription: "Reads the tide table."\n---\nRead it.\n'
    recorder.stage.plant(Plant(f"{it}/skills/a/SKILL.md", text.format(n)) for n, it in enumerate(places))
    client = recorder.connect()
    client.call("skills/list", {"cwds": [str(recorder.stage.workspace)]})
    client.close()


@packs(OLDEST, NEWEST)
def test_the_fake_lists_the_skills_that_real_codex_finds(pack):
    stand_ins = StandIn(pack, real=real_codex_binary(pack.version)), StandIn(pack)
    results = [record(lists_skills, stand_in) for stand_in in stand_ins]
    real, fake = (normalised(each.events, each.stage, pack) for each in results)
    assert all(f"tides-{n}" in "".join(real) for n in range(4))
    assert_same(real, fake)


@packs(OLDEST, NEWEST)
def test_the_fake_writes_the_rollout_lines_that_its_pack_has_kept(pack):
    kept = pack.read("clips/commands.json")["rollout"]
    assert set(kept) >= {"session_meta", "turn_context", "token_count", "prompt", "message", "completed"}
    assert kept["command"] and kept["command.failing"]
    assert record(SCRIPTS["exec-rollout"], StandIn(pack)).templates["commands"]["rollout"] == kept


@packs(NEWEST)
@pytest.mark.parametrize(("scenario", "transport"), observed())
def test_the_fake_does_as_real_codex_does_in_each_observed_scenario(pack, scenario, transport):
    real = StandIn(pack, real=real_codex_binary(pack.version))
    expected, faked = (lines_of(scenario, transport, stand_in) for stand_in in (real, StandIn(pack)))
    if expected != faked:
        # On a busy machine real codex differs from itself now and then, as when it misses a scenario's limit.
        expected = lines_of(scenario, transport, real)
    assert_same(expected, faked)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace('"status":"completed"', '"status":"failed"'),
        lambda text: text.replace('"cachedInputTokens":400', '"cachedInputTokens":0'),
        lambda text: text.replace('"itemId":"msg_', '"itemId":"rs_'),
        lambda text: text.replace('"error":null,', ""),
        lambda text: "{}" if "thread/status/changed" in text else text,
    ],
)
def test_normalising_hides_no_change_of_meaning(change):
    events = read_recording(NEWEST.path / "recordings" / "app-server-turns.jsonl").events
    changed = [
        Frame(**event.model_dump() | {"text": change(event.text)}) if isinstance(event, Frame) else event
        for event in events
    ]
    assert differences(normalised(events, STAGE, NEWEST), normalised(changed, STAGE, NEWEST))


def test_normalising_keeps_the_order_of_frames_that_do_not_race():
    events = read_recording(NEWEST.path / "recordings" / "app-server-turns.jsonl").events

    def with_last(method):
        moved = sorted(events, key=lambda event: isinstance(event, Frame) and event.event == method)
        return normalised(moved, STAGE, NEWEST)

    assert with_last("thread/status/changed") == normalised(events, STAGE, NEWEST)
    assert with_last("turn/completed") != normalised(events, STAGE, NEWEST)
