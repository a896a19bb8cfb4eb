"""The fake ACP agent against the real codex-acp on real codex, on turns that were never recorded."""

import json
import re
from contextlib import ExitStack

from pytest_agentconformance.measure.acp.samples import OPEN_MODE, STRICT_MODE
from pytest_agentconformance.model.journal import Frame
from pytest_agentconformance.model.pack import SHIPPED, find_pack
from pytest_agentconformance.steps import CallTool, CutStream, Fail, Hang, Patch, Say, Shell, Think, Usage
from pytest_agentconformance.transcripts.schema import RpcSchema
from tests.support.tools import ROOT, node_project, real_codex_binary

from .conftest import Agents, Played

ECHO = Shell("tides\n", command="echo tides")
ESCALATED = Shell("tides\n", escalate=True, command="echo tides")
BELL = CallTool("harbour", "ring", {"times": 2}, result="rung")
TURNS = [
    Played(
        "composed",
        (Think("Hm."), Say("Looking.", "commentary"), ECHO, Usage(input=2222), Say("Elf 船", cuts=(2,))),
    ),
    Played("failing", (Shell("tides\n", exit_code=3, command="echo tides; exit 3"), Say("No."))),
    Played("patch", (Patch("log.txt", "one\ntwo\n"), Say("Done."))),
    Played("retry", (CutStream(), Say("Back."))),
    Played("allowed", (ESCALATED, BELL, Say("Ran."))),
    Played("denied", (BELL, ESCALATED, Say("Never said.")), reply="reject_once"),
    Played("limit", (ECHO, Fail(cause="usage-limit"))),
    Played("refused", (Fail("Closed."),)),
    Played("cancelled", (Hang(),)),
    Played("strict", (Patch("strict.txt", "x\n"), Say("Done.")), STRICT_MODE),
    Played("open", (BELL, Say("Done.")), OPEN_MODE),
]
IDS = ("sessionId", "toolCallId", "terminalId", "terminal_id", "messageId", "turnId")


def settled(frames):
    """A turn's frames without what races in the real bridge, and the output of its commands."""
    kept, output = [], ""
    for frame in frames:
        update = frame.get("params", {}).get("update", {})
        kind = update.get("sessionUpdate")
        # A command's output comes with its end, or just before it.
        output += update.get("_meta", {}).pop("terminal_output_delta", {}).get("data", "")
        # Whether a model call that is interrupted gets counted is a matter of chance.
        if frame.get("result", {}).get("stopReason") == "cancelled":
            frame["result"] = "cancelled"
        is_title = kind == "session_info_update" and "title" in update
        if (
            kind not in ("usage_update", "available_commands_update")
            and not is_title
            and update.get("_meta") != {}
        ):
            kept.append(frame)
    return kept, output


def frames_by_turn(bridge=None, real=None):
    with ExitStack() as stack:
        agents = Agents(stack)
        agents.play(*TURNS, real=real)
        witness = {
            "name": "harbour",
            "command": agents.stage.places["WITNESS"],
            "args": ["harbour"],
            "env": [],
        }
        client = agents.open(agents.start(bridge), [witness])
        found = {}
        for turn in TURNS:
            client.turn(turn)
            frames = [event for event in client.events if isinstance(event, Frame)]
            start = max(at for at, frame in enumerate(frames) if frame.event == "session/prompt")
            texts = [frame.text for frame in frames[start:] if frame.direction == "out"]
            texts = [re.sub(rf'("(?:{"|".join(IDS)})":)"[^"]*"', r'\1""', text) for text in texts]
            parsed = (json.loads(text.replace(str(agents.stage.root), "")) for text in texts)
            found[turn.name] = list(parsed)
        return found


def test_composed_turns_are_those_of_the_real_bridge():
    bridge = node_project(ROOT / "examples" / "codex-acp") / "node_modules" / ".bin" / "codex-acp"
    fake, real = frames_by_turn(), frames_by_turn(bridge, real_codex_binary(find_pack().version))
    for name in real:
        assert settled(fake[name]) == settled(real[name]), name


def test_composed_turns_fit_the_schema():
    schema = RpcSchema(json.loads((SHIPPED / "acp" / "schema.json").read_text()))
    frames = [frame for turn in frames_by_turn().values() for frame in turn]
    assert len(frames) > 3 * len(TURNS)
    assert [str(wrong) for f in frames for wrong in schema.mismatches(f, "out", "session/prompt")] == []
