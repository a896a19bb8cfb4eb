"""The app-server methods by which a harness looks around: the account, models, config and MCP servers."""

from __future__ import annotations

from ..codex_config import Server
from ..codex_config.features import features_on
from ..codex_config.showing import read_config
from ..tables import dig, merged
from ..templates import Gap, Templates
from . import account
from .config_edits import edit_config
from .request import page, result_of
from .thread import journal_start

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..codex_config import Config
    from ..script import Json
    from .request import Request


def as_recorded(request: Request) -> list[Json]:
    """Any method whose recorded reply holds for every caller."""
    if _templates(request).get(request.method) is None:
        raise Gap(f"the fake cannot play the method {request.method}; run this harness with --real-codex")
    cwds = request.params.get("cwds") or [request.params.get("cwd") or request.process.call.cwd]
    frames = play(request, request.method, CWD=cwds[0])
    result_of(frames)
    return frames


def list_models(request: Request) -> list[Json]:
    frames = play(request, "model/list")
    result, everything = result_of(frames), request.params.get("includeHidden")
    page(result, [model for model in result["data"] if everything or not model.get("hidden")], request.params)
    return frames


def list_features(request: Request) -> list[Json]:
    frames = play(request, "experimentalFeature/list")
    result, on = result_of(frames), features_on(_config(request))
    page(result, [feature | {"enabled": feature["name"] in on} for feature in result["data"]], request.params)
    return frames


def show_config(request: Request) -> list[Json]:
    frames = play(request, "config/read")
    result, computed = result_of(frames), read_config(request.process.call, request.params)
    tables = _templates(request).get("config-tables") or {}
    defaults = result["config"] | {name: tables[name] for name in computed["config"] if name in tables}
    if provider := _templates(request).get("provider-defaults"):
        defaults["model_providers"] = dict.fromkeys(computed["config"].get("model_providers", ()), provider)
    result |= computed | {"config": merged(defaults, computed["config"])}
    for server in result["config"]["mcp_servers"].values():
        if server.get("required") is False:
            del server["required"]  # Codex shows it only where it is true.
    if not request.params.get("includeLayers"):
        result.pop("layers", None)
    return frames


def write_config(request: Request) -> list[Json]:
    edit_config(request.process, request.params)
    return play(request, request.method)


def list_servers(request: Request) -> list[Json]:
    """Codex starts every enabled server to ask it for its tools."""
    call, steps = request.process.call, (s for turn in request.process.script.turns for s in turn["steps"])
    tools = dict.fromkeys(step["tool"] for step in steps if step["kind"] == "call-tool") or ["status"]
    entries = []
    for name, table in sorted((_config(request).get("mcp_servers") or {}).items()):
        server = Server(call, name, table, call.cwd, False) if table.get("enabled", True) else None
        state = "disabled" if server is None else "failed" if server.error else "ready"
        recorded = _templates(request).recorded(f"server-status.{state}")
        offered = {tool: {"name": tool, "inputSchema": {"type": "object"}} for tool in tools}
        entries.append(recorded | {"name": name, "tools": offered if state == "ready" else {}})
        if server:
            journal_start(request.process, server)
    frames = play(request, "mcpServerStatus/list")
    page(result_of(frames), entries, request.params)
    return frames


def read_account(request: Request) -> list[Json]:
    auth = request.process.call.account()
    config = request.process.call.load()
    provider = config.get("model_providers", config.get("model_provider") or "openai")
    kind = (
        "own-provider" if provider and not provider.get("requires_openai_auth") else account.login_kind(auth)
    )
    frames = play(request, f"{request.method}.{kind}", **account.login_slots(auth))
    result = result_of(frames)
    if request.params.get("includeToken") and result.get("authMethod"):
        result["authToken"] = dig(auth, "OPENAI_API_KEY") or dig(auth, "tokens", "access_token")
    return frames


def log_in(request: Request) -> list[Json]:
    params, call = request.params, request.process.call
    if params["type"] == "apiKey":
        account.store_key(request.process, params["apiKey"])
    elif params["type"] == "chatgptAuthTokens":
        tokens = dict.fromkeys(("id_token", "access_token"), params["accessToken"])
        call.login_in_memory = {"auth_mode": params["type"], "tokens": tokens}
    else:
        raise Gap(f"the fake cannot play a login of type {params['type']}")
    return play(request, f"account/login/start.{params['type']}", **account.login_slots(call.account()))


def log_out(request: Request) -> list[Json]:
    account.log_out(request.process)
    return play(request, "account/logout")


def _config(request: Request) -> Config:
    thread = request.connection.threads.get(request.params.get("threadId") or "")
    return thread.settings.config if thread else request.process.call.load()


def _templates(request: Request) -> Templates:
    return Templates(request.process.script.pack, "discovery")


def play(request: Request, name: str, /, **slots: object) -> list[Json]:
    return request.play(name, _templates(request), **slots)


HANDLERS = {
    "model/list": list_models,
    "experimentalFeature/list": list_features,
    "config/read": show_config,
    "config/value/write": write_config,
    "config/batchWrite": write_config,
    "mcpServerStatus/list": list_servers,
    "account/read": read_account,
    "account/rateLimits/read": read_account,
    "getAuthStatus": read_account,
    "account/login/start": log_in,
    "account/logout": log_out,
}
