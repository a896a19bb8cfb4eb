"""A call to a tool that the harness offered in `thread/start`, and runs itself."""

from __future__ import annotations

from ..templates import LazyJson
from .params import Params
from .turn import Interrupt, Wait

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from .turn import Playing, Turn


def call(turn: Turn, step: Json) -> Playing:
    namespaces = {
        tool["name"]: offer["name"] if "tools" in offer else tool.get("namespace")
        for offer in turn.host.dynamic_tools
        for tool in offer.get("tools", [offer])
    }
    if step["tool"] not in namespaces:
        return  # Codex tells the model so, and the harness nothing.
    turn.new_item("call")
    asked = turn.host.count("request")
    slots = {"TOOL": step["tool"], "NAMESPACE": namespaces[step["tool"]], "ARGUMENTS": step["arguments"]}
    yield from turn.frames("dynamic.ask", ASKED=asked, **slots)
    try:
        reply = (yield Wait(request=asked)) or {}
    except Interrupt:
        yield from turn.frames("dynamic.interrupt", **slots)
        raise
    branch = _branch(reply, turn.templates.pack)
    content = reply["result"]["contentItems"] if branch in ("succeeded", "failed") else None
    yield from turn.frames(f"dynamic.{branch}", CONTENT=content, **slots)


def _branch(reply: Json, pack: str) -> str:
    if "error" in reply:
        return "error"
    schema = LazyJson(pack, "schema.json", "server_requests").get("item/tool/call")["result"]
    if Params(LazyJson(pack, "schema.json", "definitions")).problem(reply["result"], schema):
        return "unreadable"
    return "succeeded" if reply["result"]["success"] else "failed"
