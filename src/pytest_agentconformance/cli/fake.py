"""`agentconformance fake`."""

import argparse
import json
from pathlib import Path

from .._base.errors import KitError
from .._base.files import shown, write_atomically
from ..model.config import nearest_config
from ..model.pack import find_pack
from ..model.scenario import PLAIN
from ..stage.stand_in import ScriptedTurn, StandIn, foreign_files
from ..stage.world import Stage
from ..suite.catalogue import find_scenario, load_rules, scenarios
from ..transcripts.recording import read_recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--scenario", default=PLAIN.name, metavar="NAME", help="what to play; default: plain")
    source.add_argument("--recording", type=Path, metavar="FILE", help="replay a recording instead")
    source.add_argument("--list", action="store_true", help="name the scenarios")
    parser.add_argument("--dir", type=Path, help="where to write `codex` and `codex-acp`")
    parser.add_argument("--codex", metavar="VERSION", help="the release to play; default: the newest")


def run(args: argparse.Namespace) -> int:
    config = nearest_config()
    if args.list:
        known = scenarios(load_rules(config))
        width = max(map(len, known))
        for name, scenario in known.items():
            print(f"{name:<{width}}  {'synthetic' if scenario.synthetic else 'observed '}  {scenario.about}")
        return 0
    if not args.dir:
        raise KitError("say where the fake goes: agentconformance fake --scenario NAME --dir DIR")
    scenario = PLAIN if args.scenario == PLAIN.name else find_scenario(args.scenario, config)
    if args.recording:
        read_recording(args.recording)
    pack = find_pack(args.codex or (config.codex if config else None))
    folder = args.dir.absolute()
    for path in foreign_files(folder):
        raise KitError(f"{path} is there already and is no stand-in; choose another --dir")
    try:
        stage = Stage.lasting(folder / "codex-stage", bin=folder)
        stage.plant(scenario.act.plants)
        turns = [ScriptedTurn(turn.steps) for turn in scenario.act.every_turn if not args.recording]
        stand_in = StandIn(pack, recording=args.recording and args.recording.absolute())
        stage.install(stand_in, turns, scenario.act.faults, scenario=scenario.name, isolated=False)
    except OSError as error:
        raise KitError(f"{error.filename or folder}: cannot be written: {error.strerror}") from None
    write_atomically(stage.root / "env.json", json.dumps(stage.own_env, indent=2) + "\n")
    print(f"{shown(stage.codex)} plays {args.recording or scenario.name} as codex {pack.version}.")
    print(f"Variables for a scratch home and a made-up key: {shown(stage.root / 'env.json')}")
    print(f"What it receives is journalled in {shown(stage.installation.journal)}")
    return 0
