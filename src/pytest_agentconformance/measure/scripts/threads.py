"""Recording scripts for a thread's life on app-server, and of its MCP servers."""

from typing import Any

from ..._base.text import UUID
from ..._base.values import Json
from ...fake_servers.tables import dig
from ..client import Client, reply_in
from ..recorder import Recorder
from .samples import SERVER, SERVER_TABLE, TEXT
from .turns import is_server_status, keep

UNKNOWN_THREAD = "01a00000-0000-7000-8000-000000000000"
_VARIANTS = {"": {}, ".lean": {"excludeTurns": True}}


class _Caller:
    """Keeps what follows each call about one thread."""

    def __init__(self, recorder: Recorder, client: Client, thread: str) -> None:
        self._recorder, self._client, self._thread = recorder, client, thread

    def __call__(self, template: str, *expected: str, **params: Any) -> list[Json]:
        return self.named(template, template.partition(".")[0], *expected, **params)

    def named(self, template: str, method: str, /, *expected: str, **params: Any) -> list[Json]:
        if method not in self._recorder.pack.read("schema.json")["client_requests"]:
            return []
        client, params = self._client, {"threadId": self._thread} | params
        frames = client.call(method, params, *expected) + client.drain()
        ids = {"THREAD": params["threadId"]} if UUID.fullmatch(params["threadId"]) else {}
        if method == "thread/fork":
            ids = {"THREAD": client.thread, "SOURCE": self._thread}
        keep(self._recorder, client, template, [_shortened(frame) for frame in frames], TEXT=TEXT, **ids)
        return frames


def _shortened(frame: Json) -> Json:
    """Of a listing, one entry shows the form. The fake has its own items to put in it."""
    if not (data := dig(frame, "result", "data")) or not isinstance(data[0], dict):
        return frame
    entry = {key: None if key in ("item", "items") else value for key, value in data[0].items()}
    return frame | {"result": frame["result"] | {"data": [entry]}}


def lifetime(recorder: Recorder) -> None:
    client = recorder.connect()
    keep(recorder, client, "thread/list.empty", client.call("thread/list", {}))
    keep(recorder, client, "thread/start.ephemeral", client.start_thread(ephemeral=True) + client.drain())
    _Caller(recorder, client, client.thread)("thread/read.ephemeral", includeTurns=True)
    fleeting = client.run_turn("ephemeral") + client.drain()
    keep(recorder, client, "thread/start", client.start_thread() + client.drain())
    thread = client.thread
    call = _Caller(recorder, client, thread)
    call("thread/read.unused", includeTurns=True)
    lasting = client.run_turn("first") + client.drain()
    recorder.templates["app-server"]["not-for-ephemeral"] = only_in(lasting, fleeting)
    _while_loaded(recorder, client, call)
    client.close()
    for variant, params in _VARIANTS.items():
        turn, client = client.turn, recorder.connect()
        client.turn, call = turn, _Caller(recorder, client, thread)
        call("thread/list.unloaded")
        call("thread/read.unloaded")
        call("thread/read.unloaded.turns", includeTurns=True)
        call("thread/unsubscribe.unloaded")
        frames = call(
            f"thread/resume{variant}", *(() if params else ("thread/tokenUsage/updated",)), **params
        )
        # No turn ran after the last resume of the first process, which asked for this policy.
        policy = dig(reply_in(frames), "result", "approvalPolicy")
        recorder.templates["app-server"]["resume-is-stored"] = policy == "never"
        if not params:
            client.close()
    _afterlife(call)
    client.close()


def only_in(frames: list[Json], others: list[Json]) -> list[str]:
    """The methods of notifications that only the first of two like conversations has."""
    return sorted(
        {frame.get("method", "") for frame in frames} - {frame.get("method", "") for frame in others}
    )


def _while_loaded(recorder: Recorder, client: Client, call: _Caller) -> None:
    for template in (
        "thread/read",
        "thread/list",
        "thread/loaded/list",
        "thread/turns/list",
        "thread/items/list",
    ):
        call(template)
    recorder.templates["app-server"]["thread/loaded/list"][0]["result"]["data"] = []
    call("thread/read.turns", includeTurns=True)
    call.named("error.no-rollout", "thread/resume", threadId=UNKNOWN_THREAD)
    call.named("error.read.unknown", "thread/read", threadId=UNKNOWN_THREAD)
    call.named("error.no-thread", "turn/start", threadId=UNKNOWN_THREAD, input=[])
    call.named("error.thread-id", "turn/start", threadId="x", input=[])
    rival = recorder.connect()
    frames = rival.call("thread/resume", {"threadId": client.thread, "excludeTurns": True})
    if "error" in reply_in(frames):
        keep(recorder, client, "error.other-writer", [reply_in(frames)])
    rival.close()
    for variant, params in _VARIANTS.items():
        call(f"thread/resume.loaded{variant}", **params)
        call("thread/unsubscribe")
        call("thread/unsubscribe.again")
        call(
            f"thread/resume.unsubscribed{variant}",
            approvalPolicy="never" if params else "untrusted",
            **params,
        )


def _afterlife(call: _Caller) -> None:
    for variant, params in _VARIANTS.items():
        call(f"thread/fork{variant}", "thread/started", **params)
    call("thread/name/set", "thread/name/updated", name=TEXT)
    call("thread/archive", "thread/archived")
    call.named("error.archived", "thread/resume")
    call("thread/unarchive", "thread/unarchived")


def servers(recorder: Recorder) -> None:
    broken = f"broken{SERVER}"
    tables = f'[mcp_servers.{broken}]\ncommand = "/nonexistent"\n'
    tables += '[mcp_servers.off]\ncommand = "off"\nenabled = false\n'
    recorder.configure(SERVER_TABLE + tables)
    client = recorder.connect()
    frames = list(filter(is_server_status, client.start_thread()))
    for state, name in {"ready": SERVER, "failed": broken}.items():
        while not any(
            frame["params"]["name"] == name and frame["params"]["status"] == state for frame in frames
        ):
            frames.append(client.until(is_server_status)[-1])
        own = [frame for frame in frames if frame["params"]["name"] == name]
        values = {"SERVER": name, "MESSAGE": "No such file or directory (os error 2)"}
        recorder.keep("app-server", f"server.{state}", own, THREAD=client.thread, **values)
    listing = client.call("mcpServerStatus/list", {})[-1]
    entries = {entry["name"]: entry for entry in listing["result"]["data"]}
    for state, name in {"ready": SERVER, "failed": broken, "disabled": "off"}.items():
        recorder.keep("discovery", f"server-status.{state}", entries.get(name))
    recorder.keep(
        "discovery", "mcpServerStatus/list", [listing | {"result": listing["result"] | {"data": []}}]
    )
    client.run_turn("first")
    _Caller(recorder, client, client.thread)("thread/delete", "thread/deleted")
    client.close()
