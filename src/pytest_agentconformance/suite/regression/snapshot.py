"""What a snapshot holds: a harness's wire behaviour and result, without what differs from run to run."""

import json
import os
import re
from collections import defaultdict
from typing import Any

from ..._base.masker import Masker
from ..._base.secrets import looks_random
from ..._base.text import PORT, UUID, printable
from ..._base.values import Swap, map_texts, normalise
from ..._base.vocabulary import EXEC
from ...model.evidence import Evidence
from ...model.journal import Frame, Gap, Launch
from ...model.result import Result
from ...stage.subject import Subject
from ...transcripts.lines import too_deep
from ...transcripts.recording import Recording
from ...transcripts.scrubber import Scrubber

FORMAT = 1

_ID = re.compile(rf"\b(?:{UUID.pattern}|[0-9a-f]{{32}})\b", re.IGNORECASE)
_ESCAPE = re.compile(r"\\[nrt]")
_VOLATILE = (
    (re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"), "<time>"),
    (re.compile(rf"{PORT.pattern}|(?<=localhost:)\d+"), "<port>"),
    (re.compile(r"(?:(?<=\$\{STAGE\}/tmp/)|(?<=(?<![\w}])/tmp/))[\w.-]+"), "<temp>"),
)
#: Only in what a harness prints: in a prompt or an answer such figures are meant.
_TIMING = re.compile(r"\b\d+(?:\.\d+)? ?(?:ms|s|seconds)\b|\b\d\d:\d\d:\d\d(?:\.\d+)?")


def snapshot_text(run: Evidence, subject: Subject, recording: Recording) -> str:
    launches = [_launch(launch, run) for launch in run.launches]
    content: dict[str, Any] = {
        # Harnesses start one-shot commands side by side, so their order means nothing.
        "launches": sorted((each for each in launches if len(each) == 1), key=str)
        + [each for each in launches if len(each) > 1],
        "exit_code": run.exit_code,
    }
    if gaps := sorted({gap.message.partition(";")[0] for gap in run.all(Gap)}):
        content["not_recorded"] = gaps
    if run.result:
        content["result"] = run.result.model_dump(
            mode="python", exclude_unset=True, include=set(Result.model_fields) - {"format", "supports"}
        )
    else:
        content["stdout"] = _TIMING.sub("<time>", run.stdout).removesuffix("\n").split("\n")
    steady = _steady(content, run, subject, recording)
    return as_text({"format": FORMAT, **{key: steady[key] for key in content}})


def as_text(snapshot: Any) -> str:
    return printable(json.dumps(snapshot, indent=2, ensure_ascii=False)) + "\n"


def canonical(value: Any) -> Any:
    """With sorted keys, and 1 for 1.0."""
    if isinstance(value, dict):
        return {key: canonical(value[key]) for key in sorted(value)}
    if isinstance(value, list | tuple):
        return list(map(canonical, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _launch(launch: Launch, run: Evidence) -> dict[str, Any]:
    frames = [frame for frame in run.frames if frame.launch == launch.launch]
    sent = [frame for frame in frames if frame.direction == "in"]
    if not launch.transport:
        return {"argv": launch.argv}
    if launch.transport is EXEC:
        return {"argv": launch.argv, "stdin": "".join(frame.text for frame in sent)}
    # Threads run side by side, so each has its own list.
    lists: defaultdict[str, list[Any]] = defaultdict(list)
    asked: dict[str, Frame] = {}
    for frame in frames:
        if frame.direction == "out" and frame.is_request:
            asked[repr(frame.data["id"])] = frame
        elif frame.direction == "in":
            request = asked.get(repr(frame.data["id"])) if frame.is_reply else None
            params = (request or frame).params
            thread = params.get("threadId") or params.get("sessionId")
            lists[f"sent on thread {thread}" if thread else "sent"].append(_message(frame, request))
    return {"argv": launch.argv, "sent": [], **lists}


def _message(frame: Frame, request: Frame | None) -> Any:
    if not frame.data or too_deep(frame.data):
        return frame.text
    message = {key: value for key, value in frame.data.items() if key not in ("id", "jsonrpc")}
    match frame.params:
        case {"clientInfo": {"version": _} as client}:
            message["params"] = frame.params | {"clientInfo": client | {"version": "<version>"}}
    return message | {"answers": request.event} if request else message


def _steady(content: Any, run: Evidence, subject: Subject, recording: Recording) -> Any:
    """With fixed words for paths, fresh ids, times and secrets."""
    turns = run.case.get("turns") or [run.case]
    fixed = {
        turn["prompt"]: f"{{prompt {number}}}" if len(turns) > 1 else "{prompt}"
        for number, turn in enumerate(turns, 1)
    }
    fixed |= {path: f"${{{name}}}" for name, path in run.places.items()}
    fixed |= {path: "{root}" for path in (str(subject.root), os.path.realpath(subject.root)) if path != "/"}
    # An escape such as `\n` would hide the start of the word after it.
    recorded = " ".join(_ESCAPE.sub(" ", frame.text) for frame in recording.frames)
    ids, masker = set(_ID.findall(recorded)), Masker(subject.passed_env, looks_random)
    swaps: list[Swap] = [(_ID, lambda found: found[0] if found[0] in ids else "<id>"), *_VOLATILE]
    scrubbed = canonical(Scrubber(run.events, fixed, (), foreign=recorded).clean(content))
    return map_texts(masker.value(scrubbed), lambda text: normalise(text, {}, swaps))
