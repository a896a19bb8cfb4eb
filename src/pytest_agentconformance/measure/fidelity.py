"""Comparing what two stand-ins sent, apart from ids, times, paths and the frames that race."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import unified_diff
from itertools import count, groupby, pairwise
from typing import Any

from .._base.text import UUID
from .._base.values import Swap, normalise
from ..fake_servers.proxy.redirect import FEATURES_OFF
from ..fake_servers.tables import dig
from ..fake_servers.wire.dialects import APP_SERVER
from ..model.journal import AnyEvent, Ended, Frame, Gap, Launch, ThreadOpened, TurnStarted
from ..model.pack import Pack
from .recorder import NOISE

#: Members whose values belong to one run, one machine or codex's own bookkeeping.
_VOLATILE = re.compile(
    r".*(At|AtMs|Cursor)|durationMs|timeUsedSeconds|processId|userAgent|firstUnread|readStates?|origins|layers|agent_?[Nn]ickname"
)
_IN_TEXT: tuple[Swap, ...] = (
    (
        re.compile(r"(?<=expected one of )`[^`]+`(?:, `[^`]+`)+"),
        lambda m: ", ".join(sorted(m[0].split(", "))),
    ),
    (re.compile(r"sessions/\d{4}/\d\d/\d\d/rollout-[\dT-]{19}"), "sessions/rollout"),
    (re.compile(r"http://127\.0\.0\.1:\d+(?:/v1)?|https://api\.openai\.com/v1"), "<provider>"),
    (re.compile(r"sha256:[0-9a-f]{64}"), "<digest>"),
    (re.compile(r"(?<= in )\d+ms"), "<time>"),
    (re.compile(r"(?:/usr)?/bin/\w*sh(?= -l?c)"), "<shell>"),
    (UUID, "<id>"),
)
_ITEM = re.compile(r"\b(?:msg|rs|call)_[0-9a-f]+_\d+|\bitem-\d+")
#: Codex waits only briefly for an interrupted turn, so on a busy machine its last usage is not sent.
INTERRUPTED, USAGE = '"status": "interrupted"', '"thread/tokenUsage/updated"'
_SERVER_STATUS = "mcpServer/startupStatus/updated"


def normalised(events: Sequence[AnyEvent], stage: str, pack: Pack) -> list[str]:
    """A line for each thing that the stand-in sent, in order as far as codex guarantees one."""
    about = pack.read("pack.json")
    names = _names(events) | {stage: "${STAGE}"}
    launches = {event.launch: event for event in events if isinstance(event, Launch)}
    lanes: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    for event in events:
        if isinstance(event, Frame) and event.event in about["optional"]:
            continue
        if found := _lane_and_text(event, launches.get(event.launch), about["racing"]):
            lane, text = (normalise(part, names, _IN_TEXT) for part in found)
            lanes[event.launch, lane].append(text)
    lines = []
    for (launch, lane), texts in sorted(lanes.items()):
        if lane.startswith(_SERVER_STATUS):
            texts = sorted(set(texts))  # Codex repeats them whenever it looks at its servers again.
        elif lane == "stdout" and texts[0] in ("[", "{"):
            texts = [json.dumps(json.loads("".join(texts)), sort_keys=True)]
        elif lane.partition(" ")[0] in about["racing"]:
            texts = [text for text, _ in groupby(texts)]
        elif lane.startswith("stdout"):
            pairs = pairwise([*texts, ""])
            texts = [text for text, after in pairs if not (INTERRUPTED in after and USAGE in text)]
        elif lane.startswith("reply"):
            texts = [_ITEM.sub("<id>", text) for text in texts]  # Some releases name stored items anew.
        lines += [f"{launch} {lane}: {text}" for text in _numbered(texts)]
    return lines


def differences(real: Sequence[str], fake: Sequence[str]) -> list[str]:
    """The lines of a diff between two results of `normalised`."""
    return list(unified_diff(real, fake, "real", "fake", n=0, lineterm=""))


def _names(events: Sequence[AnyEvent]) -> dict[str, str]:
    threads = dict.fromkeys(event.id for event in events if isinstance(event, ThreadOpened))
    turns = dict.fromkeys(event.id for event in events if isinstance(event, TurnStarted) and event.id)
    kinds = {"thread": threads, "turn": turns}
    return {id: f"<{kind} {number}>" for kind, ids in kinds.items() for number, id in enumerate(ids)}


def _lane_and_text(event: AnyEvent, launch: Launch | None, racing: Sequence[str]) -> tuple[str, str] | None:
    if isinstance(event, Gap):
        return "gap", event.message
    if isinstance(event, Ended) and event.kind == "exit":
        return "exit", str(event.code)
    if not isinstance(event, Frame) or event.direction == "in":
        return None
    if event.direction == "err":
        logged = NOISE.match(event.text) or (launch and launch.command == "app-server")
        return None if logged else ("stderr", event.text)
    if not event.data:
        return "stdout", event.text
    text = json.dumps(_steady(event.data), ensure_ascii=False, sort_keys=True)
    if event.is_reply:
        return f"reply {event.data['id']}", text
    thread = APP_SERVER.thread(event.data, {}) or ""
    return f"{event.event if event.event in racing else 'stdout'} {thread}".rstrip(), text


def _steady(value: Any) -> Any:
    if isinstance(value, list):
        return [_steady(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "installationId" in value:
        value = value | {"serverName": None}
    if str(value.get("command")).endswith("c env"):
        value = value | {"aggregatedOutput": None, "aggregated_output": None}  # A real shell adds its own.
    if dig(value, "total", "inputTokens") and dig(value, "last", "inputTokens") == 0:
        value = value | {"last": value["last"] | {"totalTokens": None}}  # What a compaction has left.
    if isinstance(value.get("model_providers"), dict):
        value = value | {"model_providers": sorted(value["model_providers"])}  # Codex adds their defaults.
    if value.get("name") in FEATURES_OFF:
        value = value | {"enabled": None}  # The proxy turns these off.
    return {key: _steady(member) for key, member in value.items() if not _VOLATILE.fullmatch(key)}


def _numbered(texts: Iterable[str]) -> list[str]:
    """Items by their order of appearance, which keeps each linked to its own frames."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    return [_ITEM.sub(lambda found: f"<item {numbers[found[0]]}>", text) for text in texts]
