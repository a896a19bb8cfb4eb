"""Making a recording anew on another release, from its own two sides."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._base.errors import KitError
from ..._base.files import shown
from ..._base.values import Json, normalise
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.journal import AnyEvent, Ended, Frame, Header, Launch, Rejected
from ...stage.stand_in import StandIn
from ...transcripts.recording import Recording, read_recording, write_recording
from ..effects import brief, item_of, of_frames
from .drift import drift
from .model_output import DOLLAR
from .resend import resend_of

#: The members of items and requests that the model wrote, for which the mock model had a stand-in.
_THE_MODEL_S = (
    "command",
    "commandActions",
    "proposedExecpolicyAmendment",
    "reason",
    "changes",
    "diff",
    "questions",
    "permissions",
)
_STOOD_IN = ("commandexecution", "filechange")
_PLAYED = (*_STOOD_IN, "agentmessage", "mcptoolcall")


@dataclass(frozen=True)
class Refreshed:
    #: The release of the recording as it was.
    before: str
    #: What codex does differently, as lines of a diff.
    changes: Sequence[str]
    #: Why the file was left as it was, if so.
    losses: Sequence[str]


def refresh(path: Path, stand_in: StandIn) -> Refreshed:
    """The file is replaced whole, and only if the harness gets all that it got before."""
    old = read_recording(path)
    resend = resend_of(old, path.stem)
    if resend.lacks or not resend.output.turns:
        lacks = ", and ".join(resend.lacks) or "a turn"
        raise KitError(f"{shown(path)} cannot be refreshed: it lacks {lacks}; record it again with `record`")
    run = resend.run(stand_in)
    if run.exit_code != 0:
        how = run.stopped or f"failed: {excerpt(run.stderr[-300:])}"
        raise KitError(f"{shown(path)} cannot be refreshed: sending it again {how}")
    events = list(_restored(run, old))
    frames = [event for event in events if isinstance(event, Frame)]
    losses = [each.text for each in of_frames(old.frames, frames) if each.lost]
    if _played(frames) != _played(old.frames):
        said = [f"codex says: {brief(it.message)}" for it in run.all(Rejected) if it.what != "request"]
        losses = losses or said or ["its turns do not go as they were recorded"]
    if not losses:
        header = Header(codex=stand_in.pack.version, stand_in="real", scenario=old.header.scenario)
        frames = write_recording(path, [header, *events]).frames
    return Refreshed(old.header.codex, drift(old.frames, frames), losses)


def _played(frames: Sequence[Frame]) -> list[tuple[str, str]]:
    """The model's messages and tool calls, and the lines that exec printed without `--json`."""
    items = [
        (item["kind"], str(item.get("text"))) for item in map(item_of, frames) if item.get("kind") in _PLAYED
    ]
    return sorted([*items, *(("text", f.text) for f in frames if f.direction == "out" and not f.data)])


def _parts(frames: Sequence[Frame]) -> dict[tuple[int, str], list[Json]]:
    """By launch and kind, in order: the items, requests and diffs that hold something of the model's."""
    found: defaultdict[tuple[int, str], dict[object, Json]] = defaultdict(dict)
    for place, frame in enumerate(frames):
        item = (frame.params or frame.data).get("item")
        if frame.direction != "out":
            continue
        if isinstance(item, dict) and str(item.get("type")).replace("_", "").lower() in _STOOD_IN:
            found[frame.launch, item["type"]][item.get("id")] = item
        elif frame.is_request or frame.event == "turn/diff/updated":
            found[frame.launch, frame.event][place] = frame.params
    return {key: list(parts.values()) for key, parts in found.items()}


def _restored(run: Evidence, old: Recording) -> Iterator[AnyEvent]:
    """The run's events with the recording's own paths, ids, commands and patches in place of the stage's."""
    launches = {live.launch: recorded for live, recorded in zip(run.launches, old.launches, strict=False)}
    stage = run.places["STAGE"]
    names = {f"{stage}/root": "", run.places["HOME"]: "/home/user", stage: "/tmp/stage"}
    names |= {DOLLAR: "${", json.dumps(DOLLAR)[1:-1]: "${"} | {
        new: id for id, new in json.loads(run.stdout).items()
    }
    requests = {(f.launch, repr(f.data["id"])): f for f in old.frames if f.direction == "in" and f.is_request}
    frames = [
        Frame.model_validate(
            f.model_dump() | {"text": normalise(f.text, names), "launch": launches[f.launch].launch}
        )
        for f in run.frames
    ]
    originals: dict[object, Json] = {}
    recorded = _parts(old.frames)
    for key, parts in _parts(frames).items():
        for number, part in enumerate(parts if key in recorded else ()):
            originals[(key[0], part["id"]) if "id" in part else id(part)] = recorded[key][
                min(number, len(recorded[key]) - 1)
            ]
    restored = iter(frames)
    for event in run.events:
        if isinstance(event, Launch):
            yield launches[event.launch].model_copy(update={"at": event.at})
        elif isinstance(event, Ended):
            yield event.model_copy(update={"launch": launches[event.launch].launch})
        elif isinstance(event, Frame):
            frame = next(restored)
            text = frame.text
            if frame.direction == "in" and frame.is_request:
                text = requests.get((frame.launch, repr(frame.data["id"])), frame).text
            elif (data := _with_originals(frame.data, frame.launch, originals)) != frame.data:
                text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
            yield Frame.model_validate(frame.model_dump() | {"text": text})


def _with_originals(value: Any, launch: int, originals: dict[object, Json]) -> Any:
    if isinstance(value, list):
        return [_with_originals(each, launch, originals) for each in value]
    if not isinstance(value, dict):
        return value
    is_item = "type" in value and isinstance(value.get("id"), str)
    original = originals.get((launch, value["id"]) if is_item else id(value), {})
    return {
        key: original[key]
        if key in _THE_MODEL_S and key in original
        else _with_originals(each, launch, originals)
        for key, each in value.items()
    }
