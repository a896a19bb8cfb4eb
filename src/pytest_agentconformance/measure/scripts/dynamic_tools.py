"""A call to a dynamic tool, with each kind of reply."""

from ..._base.values import Json
from ...steps import CallDynamicTool
from ..client import named
from ..cutter import slot
from ..recorder import Recorder
from .samples import TEXT
from .turns import FULL_ACCESS, keep

_CALL = CallDynamicTool("sampletool", {"sample": "argument"})
_TOOL = {"type": "function", "name": _CALL.tool, "description": TEXT, "inputSchema": {"type": "object"}}
_NAMESPACE = {"type": "namespace", "name": "samplespace", "description": TEXT, "tools": [_TOOL]}
_CONTENT = [{"type": "inputText", "text": TEXT}]
#: Without a reply the turn is interrupted.
_REPLIES: dict[str, Json | None] = {
    "succeeded": {"result": {"success": True, "contentItems": _CONTENT}},
    "failed": {"result": {"success": False, "contentItems": _CONTENT}},
    "error": {"error": {"code": -32601, "message": "no handler"}},
    "unreadable": {"result": {}},
    "interrupt": None,
}


def calls(recorder: Recorder) -> None:
    recorder.topic = "tools"
    recorder.script({branch: [_CALL] for branch in _REPLIES})
    client = recorder.connect()
    client.start_thread(dynamicTools=[_NAMESPACE], **FULL_ACCESS)
    for branch, reply in _REPLIES.items():
        client.start_turn(branch)
        asking = client.until(named("item/tool/call"))
        request = asking[-1]
        if reply:
            answer = {"id": request["id"], **reply}
            if branch == "unreadable":
                client.mark_invalid(answer)
            client.send(answer)
        rest = client.until(named("turn/completed")) if reply else client.interrupt()
        values = {"TOOL": _CALL.tool, "NAMESPACE": _NAMESPACE["name"], "ARGUMENTS": _CALL.arguments}
        for name, frames in {"ask": asking, branch: rest}.items():
            own = [frame for frame in frames if request["params"]["callId"] in str(frame)]
            keep(recorder, client, f"dynamic.{name}", own, CONTENT=_CONTENT, **values)
    recorder.templates["app-server"]["dynamic.ask"][-1]["params"]["callId"] = slot("ITEM")
    client.close()
