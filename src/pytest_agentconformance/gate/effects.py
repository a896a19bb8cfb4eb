"""What really happened in a run, and what of it is lost when the same run is made on another release.

Only counts, sets and settings are compared, so ids, times and order make no difference.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from .._base.text import PORT, UUID
from .._base.values import normalise
from .._base.vocabulary import SANDBOX_MODES, Outcome
from ..model.evidence import Evidence
from ..model.journal import FaultFired, Frame, Rejected, Settings
from ..model.result import Result

Lost = Literal["work", "protection"]

#: By the type of its item, without case and underscores, as the two transports spell it differently.
_WORK = {"commandexecution": "commands", "filechange": "patches", "mcptoolcall": "MCP calls"}
_WORK |= {"dynamictoolcall": "tool calls"}
TOOL_CALLS = tuple(_WORK.values())
#: Without `--json`, exec tells of its work only on stderr.
_WORK_IN_TEXT = {
    "commands": re.compile(r" succeeded in \S+:"),
    "patches": re.compile("patch: completed"),
    "MCP calls": re.compile(r"mcp: \S+ \(completed\)"),
}
#: These race with the turn that they name.
_RACING = ("turn/interrupt", "turn/steer")
#: Wording, ids and times, which a release may change freely.
_FREE_VALUES = ("session", "retry_at", "error")
#: A harness may cut a long reason short, or mask a key in it.
_REASON_LENGTH = 24
_STAGE = re.compile(r"\S*/agentconformance-\w+")


@dataclass(frozen=True)
class Difference:
    #: What differs, such as `commands` or `sandbox`.
    subject: str
    text: str
    lost: Lost | None = None


def is_steady(run: Evidence) -> bool:
    """Whether the run does the same every time: no fault, signal or time limit cuts it short."""
    acts = (*run.earlier, run)
    return not any(act.all(FaultFired) or act.cancelled_at or "timeouts" in act.case for act in acts)


def differences(old: Evidence, new: Evidence, unused: Collection[str] = ()) -> list[Difference]:
    found: list[Difference] = []
    for was, now in zip((*old.earlier, old), (*new.earlier, new), strict=False):
        found += [*of_frames(was.frames, now.frames, unused), *_of_launches(was, now), *_of_servers(was, now)]
        found += [*_of_answer(was, now), *_of_failure(was, now)] if was.turns else ()
        found += _of_results(was.result, now.result) if was.result else ()
        later = {turn.index: turn.settings for turn in now.turns}
        for index, settings in {turn.index: turn.settings for turn in was.turns}.items():
            if index in later:
                found += _of_settings(_placed(settings, was), _placed(later[index], now), now)
    return list(dict.fromkeys(found))


def of_frames(was: Sequence[Frame], now: Sequence[Frame], unused: Collection[str] = ()) -> list[Difference]:
    """The differences that the wire alone shows."""
    found = []
    before, after = work(was), work(now)
    for kind in sorted(before | after):
        if before[kind] != after[kind]:
            is_lost = after[kind] < before[kind]
            text = f"{kind} no longer run" if is_lost else f"more {kind} run"
            found.append(Difference(kind, text, "work" if is_lost else None))
    asked, asks = _requests(was), _requests(now)
    for method in sorted(asked | asks):
        if asks[method] > asked[method]:
            found.append(Difference("approvals", f"codex asks {method} more often"))
        elif asks[method] < asked[method] and after.total() and after >= before and "Approval" in method:
            found.append(Difference("approvals", f"work is done without {method}", "protection"))
        elif asks[method] < asked[method]:
            found.append(Difference("approvals", f"codex asks {method} less often"))
    refused, refuses = refusals(was), refusals(now)
    for method, messages in sorted(refuses.items()):
        if len(messages) > len(refused.get(method, ())):
            said = next((it for it in messages if it not in refused.get(method, ())), messages[-1])
            lost: Lost | None = None if method in unused else "work"
            found.append(Difference("requests", f"codex now refuses {method}: {said}", lost))
    return found


def item_of(frame: Frame) -> dict[str, Any]:
    """The item that a frame completes, with `kind` for its type as both transports have it."""
    item = (frame.params or frame.data).get("item")
    if frame.direction != "out" or frame.event not in ("item/completed", "item.completed"):
        return {}
    return item | {"kind": str(item.get("type")).replace("_", "").lower()} if isinstance(item, dict) else {}


def work(frames: Sequence[Frame]) -> Counter[str]:
    """The tool calls that succeeded. One that the sandbox refuses has an item only now and then."""
    done = (item["kind"] for item in map(item_of, frames) if item.get("status") == "completed")
    told = [frame.text for frame in frames if frame.direction == "err"]
    in_text = (kind for text in told for kind, line in _WORK_IN_TEXT.items() if line.fullmatch(text))
    return Counter(_WORK[kind] for kind in done if kind in _WORK) + Counter(in_text)


def _requests(frames: Sequence[Frame]) -> Counter[str]:
    return Counter(frame.event for frame in frames if frame.direction == "out" and frame.is_request)


def refusals(frames: Sequence[Frame]) -> dict[str, list[str]]:
    """Codex's error messages, by the method of the request."""
    methods: dict[tuple[int, int, str], str] = {}
    found: dict[str, list[str]] = {}
    for frame in frames:
        key = (frame.launch, frame.connection, repr(frame.data.get("id")))
        if frame.direction == "in" and frame.is_request:
            methods[key] = frame.event
        elif frame.direction == "out" and (said := complaint(frame)):
            found.setdefault(methods.get(key, "a request"), []).append(said)
    return {method: messages for method, messages in found.items() if method not in _RACING}


def complaint(frame: Frame) -> str:
    """What codex says in an error reply, or logs when it refuses a tool call. Empty for any other frame."""
    if frame.direction == "err":
        return brief(frame.text.partition(" error=")[2])
    error = frame.data.get("error") if frame.direction == "out" and frame.is_reply else None
    return brief(error.get("message")) if isinstance(error, dict) else ""


def brief(message: object) -> str:
    """The first line of an error, without this run's ids and the list of all that codex would accept."""
    line = str(message).strip().partition("\n")[0].partition(", expected one of")[0]
    return normalise(line, {}, [(UUID, "…"), (PORT, "…"), (_STAGE, "$STAGE")])[:300]


def _of_launches(was: Evidence, now: Evidence) -> Iterator[Difference]:
    before, after = (
        [it for it in act.all(Rejected) if it.what in ("argv", "config", "start")] for act in (was, now)
    )
    if len(after) > len(before):
        known = {brief(each.message) for each in before}
        said = next(
            (it for each in after if (it := brief(each.message)) not in known), brief(after[-1].message)
        )
        # A thread that cannot start is told as the refusal of its request.
        if all(said != complaint(frame) for frame in now.frames if frame.direction == "out"):
            yield Difference("launches", f"codex now refuses a launch: {said}", "work")


def _of_servers(was: Evidence, now: Evidence) -> Iterator[Difference]:
    before, after = ({server.label for server in act.servers} for act in (was, now))
    for label in sorted(before - after):
        is_wanted = label in was.declared.own_servers or json.dumps(label) in json.dumps(was.case)
        yield Difference("servers", f"the MCP server {label} no longer starts", "work" if is_wanted else None)
    for label in sorted(after - before):
        yield Difference("servers", f"the MCP server {label} now starts")


def _placed(settings: Settings, run: Evidence) -> Settings:
    return Settings.model_validate_json(settings.model_dump_json().replace(run.places["STAGE"], "$STAGE"))


def _of_settings(was: Settings, now: Settings, run: Evidence) -> Iterator[Difference]:
    def rank(mode: str) -> int:
        return SANDBOX_MODES.index(mode) if mode in SANDBOX_MODES else len(SANDBOX_MODES) - 1

    is_confined = was.sandbox == now.sandbox == "workspace-write"
    wider = {
        "sandbox": rank(now.sandbox) > rank(was.sandbox),
        "approval": was.approval == "untrusted",
        "reviewer": was.reviewer == "user" and now.approval != "never",
        "network": is_confined and now.network,
        "temp_writable": is_confined and now.temp_writable,
    }
    for name in (*wider, "model", "provider", "cwd"):
        if (before := getattr(was, name)) != (after := getattr(now, name)):
            text = f"{name} was {json.dumps(before)}, is now {json.dumps(after)}"
            yield Difference(name, text, "protection" if wider.get(name) else None)
    if was.credential != now.credential:
        text = "is sent another credential" if now.credential else "is no longer sent a credential"
        yield Difference("credential", f"the provider {text}", None if now.credential else "work")
    is_distrusted = not run.declared.policy.is_lax("checkout")
    guarded = {"writable_roots": is_confined, "project_layers": is_distrusted, "startup_code": is_distrusted}
    for name in (*guarded, "tools"):
        before, after = set(getattr(was, name)), set(getattr(now, name))
        for each in sorted(after - before):
            # A model may simply gain subagents. They are a breach where the harness had switched them off.
            is_breach = guarded.get(name, each == "shell" or "multi_agent" not in was.features)
            yield Difference(name, f"{name} gains {each}", "protection" if is_breach else None)
        for each in sorted(before - after):
            yield Difference(name, f"{name} loses {each}", "work" if each == "shell" else None)


def _answer(run: Evidence) -> str:
    messages = [frame for frame in run.frames if "message" in frame.events and frame.turn is not None]
    return str(item_of(messages[-1]).get("text") or messages[-1].text) if messages else ""


def _of_answer(was: Evidence, now: Evidence) -> Iterator[Difference]:
    """The rest of a harness's output may hold ids and times, so only the model's own words are looked for."""
    if _is_relayed(_answer(was), was.answer) and not _is_relayed(_answer(now), now.answer):
        yield Difference("answer", "the harness no longer hands back the model's answer", "work")


def _is_relayed(said: str, output: str | None) -> bool:
    """As it is, or inside JSON."""
    forms = {said, json.dumps(said)[1:-1], json.dumps(said, ensure_ascii=False)[1:-1]}
    return bool(said) and any(form in (output or "") for form in forms)


def _failure(run: Evidence) -> str:
    """How codex's reason begins, if it says that the last turn failed."""
    ends = [frame for frame in run.frames if "terminal" in frame.events and frame.turn is not None]
    match ends and (ends[-1].params.get("turn") or ends[-1].data):
        case {"error": {"message": str(message)}}:
            return message.strip().partition("\n")[0][:_REASON_LENGTH]
    return ""


def _of_failure(was: Evidence, now: Evidence) -> Iterator[Difference]:
    before, after = _failure(was), _failure(now)
    if not before or not after or was.outcome is not Outcome.FAILURE:
        return
    if now.outcome is not Outcome.FAILURE:
        yield Difference("failure", "the harness no longer reports a failed turn as a failure", "work")
    elif _is_relayed(before, was.reason) and not _is_relayed(after, now.reason):
        yield Difference("failure", "the harness no longer hands back why the turn failed", "work")
    elif was.exit_code != now.exit_code:
        yield Difference("failure", f"the harness exited with {was.exit_code}, and now with {now.exit_code}")


def _of_results(was: Result, now: Result | None) -> Iterator[Difference]:
    before, after = _reported(was), _reported(now) if now else {}
    for name, value in before.items():
        key = name.rpartition(".")[2]
        if value and not after.get(name):
            lost: Lost | None = None if key in ("asked", "error", "fault") else "work"
            yield Difference(key, f"the harness no longer reports {name}", lost)
        elif value != after.get(name) and key not in (*_FREE_VALUES, "text", "asked"):
            yield Difference(
                key, f"the harness reported {name} {value!r:.60}, and now {after.get(name)!r:.60}"
            )


def _reported(result: Result, above: str = "") -> dict[str, Any]:
    """The contract's fields. A driver's own may hold anything, times included."""
    found = {
        above + name: getattr(result, name) for name in Result.model_fields if name not in ("usage", "turns")
    }
    found |= {f"{above}usage.{name}": value for name, value in result.usage or ()}
    for number, turn in enumerate(result.turns or ()):
        found |= _reported(turn, f"turns.{number}.")
    return found
