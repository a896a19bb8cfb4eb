"""The app-server methods that run a harness's own command, upload feedback, switch features and the like."""

from __future__ import annotations

import base64
import os
import shlex

from ..codex_config.refusal import BadConfig
from ..codex_config.sandbox import chosen
from ..codex_config.unmodelled import not_modelled
from ..templates import Gap
from .discovery import as_recorded, play
from .request import Refused, result_of
from .rollouts import new_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from .request import Request


def run_command(request: Request) -> list[Json]:
    """The fake runs nothing. A command whose outcome it cannot know succeeds in silence, and is a gap."""
    params = request.params
    cwd = os.path.normpath(os.path.join(request.process.call.cwd, params.get("cwd") or ""))
    if profile := params.get("permissionProfile"):
        try:
            chosen(request.process.call.config(cwd), None, profile, [])
        except BadConfig as error:
            raise error.in_reply() from None
    if (outcome := _outcome(params["command"], cwd)) is None:
        shown = shlex.join(params["command"])[:80]
        request.process.gap(
            f"the fake does not run `{shown}` for command/exec; run this harness with --real-codex"
        )
    code, output = outcome or (0, "")
    output = output.replace("\n", "\r\n") if params.get("tty") else output
    streamed = bool((params.get("streamStdoutStderr") or params.get("tty")) and output)
    frames = play(
        request, "command/exec" + ".streamed" * streamed, OUTPUT=output, PROCESS=params.get("processId")
    )
    result_of(frames)["exitCode"] = code
    for frame in frames:
        if "method" in frame:
            frame["params"]["deltaBase64"] = base64.b64encode(output.encode(errors="replace")).decode()
    return frames


def _outcome(command: list[str], cwd: str) -> tuple[int, str] | None:
    """The exit code and output of the commands with which harnesses check that the sandbox works."""
    match command:
        case [shell, "-c" | "-lc", line] if shell.endswith("sh") and line.replace(" ", "").isalnum():
            return _outcome(line.split(), cwd)
        case ["true" | "false" as name]:
            return int(name == "false"), ""
        case ["pwd"]:
            return 0, f"{os.path.realpath(cwd)}\n"
        case ["echo", *words] if not any(word.startswith("-") for word in words):
            return 0, " ".join(words) + "\n"
    return None


def upload_feedback(request: Request) -> list[Json]:
    """No pack records an upload. Its reply has the one member that the schema requires."""
    refusal = play(request, "feedback/upload.disabled")
    if request.process.call.load().get("feedback", "enabled") is False:
        raise Refused(refusal)
    thread = new_id() if request.params.get("threadId") is None else request.thread_id()
    return [{"id": request.id, "result": {"threadId": thread}}]


def switch_features(request: Request) -> list[Json]:
    """The recorded request named every feature, so its reply names those that can be switched."""
    frames = play(request, request.method)
    result = result_of(frames)
    asked = request.params["enablement"]
    result["enablement"] = {name: asked[name] for name in sorted(asked) if name in result["enablement"]}
    request.process.release.switched |= result["enablement"]
    return frames


def count_elicitations(request: Request) -> list[Json]:
    about, step = request.loaded_thread().rollout.about, 1 if "increment" in request.method else -1
    if (count := about.get("elicitations", 0) + step) < 0:
        raise Gap(not_modelled("the refusal of a decrement below zero"))
    about["elicitations"] = count
    return as_recorded(request)


HANDLERS = {
    "thread/increment_elicitation": count_elicitations,
    "thread/decrement_elicitation": count_elicitations,
    "command/exec": run_command,
    "feedback/upload": upload_feedback,
    "experimentalFeature/enablement/set": switch_features,
}
