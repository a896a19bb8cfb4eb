"""App-server turns with a tool: each answer to each request, and tools run or refused unasked."""

from collections.abc import Mapping
from typing import Any

from ..._base.values import Json
from ...fake_servers.tables import dig
from ..client import Client, named, position
from ..recorder import Recorder
from .samples import APPROVED, SERVER, SERVER_TABLE, Samples, values_of
from .turns import body_of, is_usage, keep

_ASKING = {"approvalPolicy": "on-request", "sandbox": "read-only"}
_UNTRUSTED = {"approvalPolicy": "untrusted", "sandbox": "danger-full-access"}
_REVIEWED = {"approvalsReviewer": "auto_review"}
_NO_HANDLER = {"error": {"code": -32601, "message": "no handler"}}
#: A template's name, and the reply that leads to it. Without a reply the turn is interrupted.
Branches = Mapping[str, Json | None]


def _branches(kind: str, member: str = "decision") -> Branches:
    words = {"accept": "accept", "decline": "decline", "cancel": "cancel", "unreadable": "approved"}
    if kind in ("shell", "escalate"):
        words["accept.failing"] = "accept"
    replies: dict[str, Json | None] = {branch: {"result": {member: word}} for branch, word in words.items()}
    replies |= {"error": _NO_HANDLER, "interrupt": None}
    return {f"{kind}.{branch}": reply for branch, reply in replies.items()}


def _unasked(*names: str) -> Branches:
    return dict.fromkeys(names, _NO_HANDLER)


def commands(recorder: Recorder) -> None:
    _record(recorder, (_UNTRUSTED, _branches("shell")), (_ASKING, _branches("escalate")))


def other_tools(recorder: Recorder) -> None:
    recorder.configure(SERVER_TABLE + "required = true\n")
    questions: Branches = {
        "permissions.answered": {"result": {"permissions": {}}},
        "permissions.interrupt": None,
        "question.answered": {"result": {"answers": {}}},
        "question.interrupt": None,
    }
    _record(recorder, (_ASKING, {**_branches("patch"), **_branches("mcp", "action"), **questions}))


def unasked(recorder: Recorder) -> None:
    recorder.configure(SERVER_TABLE + "required = true\n")
    approved = {"config": {f"mcp_servers.{SERVER}.{APPROVED.split()[0]}": "approve"}}
    refused = _unasked("shell.refuse", "patch.refuse", "mcp.refuse", "permissions.refuse")
    reviewed = (
        "escalate.review",
        "escalate.review.failing",
        "patch.review",
        "mcp.review",
        "permissions.review",
    )
    _record(
        recorder,
        (_ASKING | approved, _unasked("mcp.run")),
        (_ASKING | {"approvalPolicy": "never"}, refused),
        (_ASKING | _REVIEWED, _unasked(*reviewed)),
        (_UNTRUSTED | _REVIEWED, _unasked("shell.review", "shell.review.failing")),
    )


def _record(recorder: Recorder, *threads: tuple[Mapping[str, Any], Branches]) -> None:
    samples = Samples()
    # Codex refuses only a command that wants to leave the sandbox.
    steps = {
        name: samples.step("escalate" if name == "shell.refuse" else name)
        for _, branches in threads
        for name in branches
    }
    recorder.script({name: [step] for name, step in steps.items()})
    client = recorder.connect()
    for params, branches in threads:
        client.start_thread(**params)
        for name, reply in branches.items():
            turn = client.run_turn(name, reply)
            _cut(recorder, client, name, body_of(turn), values_of(steps[name], str(recorder.stage.workspace)))
    client.close()


def _cut(recorder: Recorder, client: Client, name: str, body: list[Json], values: Json) -> None:
    kind, branch = name.split(".")[:2]
    if dig(body[position(body, named("turn/completed"))], "params", "turn", "status") == "completed":
        end = position(body, is_usage)
        body = body[:end] + [frame for frame in body[end:] if _ends_wait(frame)]
    request = position(body, lambda frame: "id" in frame and "method" in frame)
    if (request == len(body)) != (branch in ("run", "refuse", "review")):
        return  # This release does not do that under these settings.
    if request < len(body):
        after = body[request + 1 :]
        keep(
            recorder,
            client,
            f"{kind}.ask",
            [*body[:request], *filter(_waits, after), body[request]],
            **values,
        )
        body = [frame for frame in after if not _waits(frame)]
    keep(recorder, client, name, body, **values)


def _waits(frame: Json) -> bool:
    return bool(dig(frame, "params", "status", "activeFlags"))


def _ends_wait(frame: Json) -> bool:
    """These belong to the request, but on a busy machine the usage can overtake them."""
    return named("serverRequest/resolved")(frame) or dig(frame, "params", "status", "type") == "active"
