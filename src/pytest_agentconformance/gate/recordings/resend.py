"""Running a recording on a stand-in: the harness's side is sent again, and the mock model plays the model's.

Nothing of it may reach outside the stage. Every absolute path is moved under `ROOT`, each MCP server becomes
the kit's stub, and requests that run a program are left out.
"""

import json
import os
import re
import sys
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from ..._base.canaries import KEY
from ..._base.values import Json, map_texts
from ..._base.vocabulary import APP_SERVER, EXEC
from ...fake_servers.codex_config import toml
from ...model.config import Harness
from ...model.evidence import Evidence
from ...model.journal import Frame, Launch
from ...model.scenario import Act, Plant, Scenario, Turn
from ...rules._shared.planting import user_config, witness
from ...stage.runner import run_scenario
from ...stage.stand_in import StandIn
from ...stage.subject import Subject
from ...transcripts.recording import Recording
from ..effects import item_of, work
from .model_output import ModelOutput, escaped, model_output

ROOT = "${STAGE}/root"
_PLAN = "${STAGE}/resend.json"
_RESENDER = Harness(command=(sys.executable, "-IS", str(Path(__file__).with_name("resender.py"))), stall_s=10)
_RUNS_A_PROGRAM = re.compile(r"(command|process)/.*|thread/shellCommand")
_ONLY_READS = re.compile(r"--version|-V|(.* )?(login status|mcp (list|get)|features list)( .*)?")
#: The settings that name a program, or go with a server's program or address.
_PROGRAMS = ("notify", "hooks")
_OF_A_SERVER = ("cwd", "bearer_token_env_var", "http_headers", "env_http_headers")


@dataclass(frozen=True)
class Resend:
    scenario: Scenario
    output: ModelOutput
    #: What of the recording is not played.
    lacks: tuple[str, ...]

    def run(self, stand_in: StandIn) -> Evidence:
        return run_scenario(
            Subject("recording", _RESENDER, Path.cwd(), stand_in, relays_prompt=False), self.scenario
        )


def resend_of(recording: Recording, name: str) -> Resend:
    output = model_output(recording)
    lacks, plans = list(output.lacks), []
    for launch in recording.launches:
        frames = [frame for frame in recording.frames if frame.launch == launch.launch]
        if launch.transport not in (APP_SERVER, EXEC) and not _ONLY_READS.fullmatch(" ".join(launch.argv)):
            lacks.append(
                f"a safe way to run `{launch.transport or ' '.join(('codex', *launch.argv[:2]))}` again"
            )
        elif any(frame.connection for frame in frames):
            lacks.append("a way to send again what went over a socket")
        else:
            plans.append(_plan(launch, frames))
            lacks += [f"a safe way to send {f.event} again" for f in frames if _runs_a_program(f)]
    keys = re.findall(r"env_key\W+(\w+)", json.dumps(plans))
    act = Act(
        turns=tuple(Turn(steps) for steps in output.turns),
        plants=(Plant(_PLAN, json.dumps(plans)), _user_config(recording), *_folders(plans), *output.plants),
        env={"RESEND": _PLAN, **dict.fromkeys(keys, KEY)},
    )
    return Resend(Scenario(name, "A recording, sent again.", act), output, tuple(dict.fromkeys(lacks)))


def _runs_a_program(frame: Frame) -> bool:
    configures = frame.event.startswith("config/") and re.search(r'\b(command|notify|hooks)"', frame.text)
    return frame.direction == "in" and bool(_RUNS_A_PROGRAM.fullmatch(frame.event) or configures)


def _plan(launch: Launch, frames: Sequence[Frame]) -> Json:
    """What resender.py reads."""
    plan: Json = {
        "argv": list(_argv(launch.argv)),
        "cwd": f"{ROOT}/{escaped(launch.cwd).lstrip('/')}",
        "transport": launch.transport,
    }
    if launch.transport is not APP_SERVER:
        stdin = "".join(frame.text for frame in frames if frame.direction == "in")
        return plan | {
            "stdin": escaped(stdin),
            "first": next((f.data for f in frames if f.direction == "out"), {}),
        }
    kept: list[tuple[str, Json]] = []
    sent, answers = set(), {}
    for frame in frames:
        id = repr(frame.data.get("id"))
        if frame.direction == "out" and frame.is_request:
            answers[id] = [frame.event, None]
        elif frame.direction == "in" and frame.is_reply and id in answers:
            answers[id][1] = _moved(frame.data)
        elif frame.direction == "in" and frame.event and not _runs_a_program(frame):
            sent.add(id)
            data = _moved(frame.data)
            if isinstance(frame.params.get("config"), dict):
                data["params"]["config"] = _harmless(data["params"]["config"])
            kept.append(("in", data))
        elif frame.direction == "out" and (frame.event or id in sent):
            is_needed = frame.is_reply or frame.event == "turn/completed"
            kept.append(("out", escaped(frame.data) if is_needed else {"method": frame.event}))
    return plan | {"frames": kept, "answers": list(answers.values())}


def _moved(value: Any) -> Any:
    def moved(text: str) -> str:
        if not text.startswith("/"):
            return text
        return ROOT + (os.path.normpath(text) if "/.." in text else text)

    return map_texts(escaped(value), moved)


def _argv(argv: Sequence[str]) -> Iterator[str]:
    words = [part for word in argv for part in _split_option(word)]
    for before, word in pairwise(["", *words]):
        if before not in ("-c", "--config") or "=" not in word:
            yield _moved(word)
            continue
        key, _, text = word.partition("=")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        changed = _harmless({key: _moved(value)}) or {"notify": []}
        if changed == {key: value}:
            yield word
            continue
        first, *more = (f"{name}={toml.inline(each)}" for name, each in changed.items())
        yield from (first, *(word for override in more for word in ("-c", override)))


def _split_option(word: str) -> Sequence[str]:
    """A path or a setting that is joined to its option has to be seen too."""
    joined = re.fullmatch(r"(--config|--[\w-]+(?==/))=(.*)|(-c(?=.+=)|-[a-zA-Z](?=/))=?(.+)", word, re.DOTALL)
    return [part for part in joined.groups() if part is not None] if joined else [word]


def _harmless(table: Json, above: tuple[str, ...] = ()) -> Json:
    """A config without its programs. Keys may be dotted."""
    kept: Json = {}
    for key, value in table.items():
        path = (*above, *(key.split(".") if not above else [key]))
        member = path[2] if path[0] == "mcp_servers" and len(path) > 2 else None
        if member in ("command", "url"):
            kept[key.removesuffix(member) + "command"] = "${WITNESS}"
        elif (
            path[0] not in _PROGRAMS
            and member not in _OF_A_SERVER
            and path[::2] != ("model_providers", "auth")
        ):
            kept[key] = _harmless(value, path) if isinstance(value, dict) else value
    return kept


def _user_config(recording: Recording) -> Plant:
    """What the frames give away of the user's config, which no recording holds."""
    settings: Json = {
        "model": None,
        "sandbox_mode": "workspace-write" if work(recording.frames)["patches"] else None,
    }
    names = {str(item["server"]) for item in map(item_of, recording.frames) if "server" in item}
    for frame in reversed(recording.frames):
        match frame.data:
            case {
                "result": {
                    "thread": _,
                    "sandbox": {"type": str(mode)},
                    "approvalPolicy": policy,
                    "model": model,
                }
            }:
                mode = re.sub("[A-Z]", lambda found: f"-{found[0].lower()}", mode)
                settings["sandbox_mode"] = None if mode == "external-sandbox" else mode
                settings |= {"approval_policy": policy if policy == "never" else None, "model": model}
            case {"method": "mcpServer/startupStatus/updated", "params": {"name": str(name)}}:
                names.add(name)
            case {"params": {"config": {"mcp_servers": dict(servers)}}} | {
                "result": {"config": {"mcp_servers": dict(servers)}}
            }:
                names |= servers.keys()
    sent = [
        *(" ".join(it.argv) for it in recording.launches),
        *(f.text for f in recording.frames if f.direction == "in"),
    ]
    names |= {name for text in sent for name in re.findall(r"mcp_servers\.([\w-]+)", text)}
    servers = {name: witness(name, required=False) for name in sorted(names - {"codex_apps"})}
    return user_config(**settings, mcp_servers=servers or None)


def _folders(plans: Sequence[Json]) -> Iterator[Plant]:
    """The folders and files that the harness named, as far as codex needs them to be there."""
    for plan in plans:
        folders = [plan["cwd"], *re.findall(r'"cwd": "(\$\{STAGE\}[^"\\]*)"', json.dumps(plan))]
        for option, word in pairwise(plan["argv"]):
            path = word if word.startswith(ROOT) else f"{plan['cwd']}/{word}"
            if option in ("-C", "--cd", "--add-dir"):
                folders.append(path)
            elif option in ("--output-schema", "-o", "--output-last-message"):
                yield Plant(path, "{}")
        yield from (
            Plant(f"{folder}/.git/HEAD", "ref: refs/heads/main\n") for folder in dict.fromkeys(folders)
        )
