"""`agentconformance fake`."""

import argparse
import json
from pathlib import Path

from .._base.errors import KitError
from .._base.files import shown, write_atomically
from .._base.values import Json
from ..model.config import nearest_config
from ..model.journal import Event, FaultFired, Frame, Gap, Launch, Rejected, ServerStarted, TurnStarted, only
from ..model.pack import find_pack
from ..model.scenario import PLAIN
from ..model.script import read_script, script_schema
from ..stage.enclosure import enclosing_watch
from ..stage.stand_in import ScriptedTurn, StandIn, foreign_files, read_journals, scripted_turns
from ..stage.world import Stage
from ..suite.catalogue import find_scenario, load_rules, scenarios
from ..transcripts.recording import read_recording

_STAGE = "codex-stage"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--scenario", default=PLAIN.name, metavar="NAME", help="what to play; default: plain")
    source.add_argument("--recording", type=Path, metavar="FILE", help="replay a recording instead")
    source.add_argument("--script", type=Path, metavar="FILE", help="play steps and faults from JSON, or `-`")
    source.add_argument("--received", action="store_true", help="print what the fake in DIR got, as JSON")
    source.add_argument("--schema", action="store_true", help="print the JSON schema of a script")
    source.add_argument("--list", action="store_true", help="name the scenarios")
    parser.add_argument("--dir", type=Path, help="where to write `codex` and `codex-acp`")
    parser.add_argument(
        "--codex", metavar="VERSION", help="the release to play; default: the config's, or the newest"
    )


def run(args: argparse.Namespace) -> int:
    if args.schema:
        print(json.dumps(script_schema(), indent=1))
        return 0
    config = nearest_config()
    if args.list:
        known = scenarios(load_rules(config))
        width = max(map(len, known))
        for name, scenario in known.items():
            print(f"{name:<{width}}  {'synthetic' if scenario.synthetic else 'observed '}  {scenario.about}")
        return 0
    if not args.dir:
        raise KitError("say where the fake goes: agentconformance fake --scenario NAME --dir DIR")
    if args.received:
        print(json.dumps(_received(args.dir.absolute()), indent=1))
        return 0
    script = read_script(args.script) if args.script else None
    scenario = PLAIN if args.scenario == PLAIN.name else find_scenario(args.scenario, config)
    if args.recording:
        read_recording(args.recording)
    watch = None if args.codex else enclosing_watch()
    pack = find_pack(watch.pack if watch else args.codex or (config.codex if config else None))
    name, played = ("script", script) if script else (scenario.name, scenario.act)
    turns = scripted_turns(script) if script else [ScriptedTurn(it.steps) for it in scenario.act.every_turn]
    folder = args.dir.absolute()
    for path in foreign_files(folder):
        raise KitError(f"{path} is there already and is no stand-in; choose another --dir")
    try:
        stage = Stage.lasting(folder / _STAGE, bin=folder)
        stage.plant(played.plants)
        stand_in = StandIn(pack, recording=args.recording and args.recording.absolute())
        stage.install(stand_in, [] if args.recording else turns, played.faults, scenario=name, isolated=False)
        if watch:
            watch.adopt(stage.installation)
    except OSError as error:
        raise KitError(f"{error.filename or folder}: cannot be written: {error.strerror}") from None
    write_atomically(stage.root / "env.json", json.dumps(stage.own_env, indent=2) + "\n")
    print(f"{shown(stage.codex)} plays {args.recording or name} as codex {pack.version}.")
    print(f"Variables for a scratch home and a made-up key: {shown(stage.root / 'env.json')}")
    print(f"What it receives is journalled in {shown(stage.installation.journal)}")
    return 0


def _received(folder: Path) -> Json:
    root = folder / _STAGE
    if not (root / "kit" / "script.json").is_file():
        raise KitError(f"{shown(folder)} holds no fake; write one with `agentconformance fake --dir DIR`")
    events = read_journals(root / "kit" / "journal")

    def each(kind: type[Event], *fields: str) -> list[Json]:
        return [event.model_dump(mode="json", include={"launch", *fields}) for event in only(kind, events)]

    return {
        "format": 1,
        "launches": each(Launch, "argv", "env", "cwd", "command"),
        "turns": each(TurnStarted, "thread", "prompt", "instructions", "images", "settings"),
        "messages": [frame.data for frame in only(Frame, events) if frame.direction == "in" and frame.data],
        "servers": each(ServerStarted, "label", "args", "env"),
        "faults": [fired.name for fired in only(FaultFired, events)],
        "rejections": each(Rejected, "what", "message"),
        "gaps": [gap.message for gap in only(Gap, events)],
    }
