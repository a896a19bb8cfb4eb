"""The conversations that are held with the real bridge, one for each recording."""

from collections.abc import Iterable

from ..._base.values import Json
from ...stage.world import Stage
from . import samples
from .client import AcpClient

HELLO = {"protocolVersion": 1, "clientCapabilities": {}}
#: ACP has dropped this method, and clients still send it.
SET_MODEL = "session/set_model"


def lifecycle(client: AcpClient, stage: Stage) -> Json:
    """One session from its start to its resumption. Gives the reply that opened it."""
    place = {"cwd": str(stage.workspace), "mcpServers": []}
    client.call("initialize", HELLO)
    client.call("authenticate", {"methodId": "api-key"})
    client.call("auth/status", {})
    opened = client.call("session/new", place)
    client.session = opened["sessionId"]
    session = {"sessionId": client.session}
    client.call("session/set_mode", session | {"modeId": samples.STRICT_MODE})
    client.call("session/set_config_option", session | {"configId": "mode", "value": samples.MODE})
    client.turn(samples.PLAIN)
    client.call("session/list", {})
    for method in ("session/load", "session/resume"):
        client.call("session/close", session, "session/close" if method == "session/load" else "close again")
        client.call(method, session | place)
    return opened


def turns(client: AcpClient, stage: Stage, each: Iterable[samples.SampleTurn]) -> None:
    name = samples.CALL.server
    server = {"name": name, "command": stage.places["WITNESS"], "args": [name], "env": []}
    client.call("initialize", HELLO)
    opened = client.call("session/new", {"cwd": str(stage.workspace), "mcpServers": [server]})
    client.session = opened["sessionId"]
    for sample in each:
        client.turn(sample)


def refusals(client: AcpClient, stage: Stage, methods: Iterable[str]) -> None:
    """Requests that the schema does not allow. One without params shows whether the bridge has a method."""
    client.call("initialize", HELLO)
    client.ask("_method/mark", {}, "unknown method")
    client.ask("session/prompt", {"sessionId": "session-mark", "prompt": []}, "unknown session")
    opened = client.call("session/new", {"cwd": str(stage.workspace), "mcpServers": []})
    client.session = opened["sessionId"]
    client.call(SET_MODEL, {"sessionId": client.session, "modelId": opened["models"]["currentModelId"]})
    client.ask("session/set_mode", {"sessionId": client.session, "modeId": "mode-mark"}, "unknown mode")
    for method in methods:
        client.ask(method, {}, f"bare {method}")
