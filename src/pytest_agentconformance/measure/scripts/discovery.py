"""Recording scripts for the app-server methods by which a harness looks around."""

import base64
import json
import re
from typing import Any

from ..._base.canaries import KEY
from ..._base.values import Json
from ...fake_servers.codex import history
from ...model.scenario import Plant
from ..client import CLIENT, PROMPT, Client, reply_in
from ..recorder import Recorder
from .samples import MODEL

#: By its name, a method that changes nothing.
_READS = re.compile(r"/(list\w*|read|get|status|readiness|installed|detect)$")
#: Methods that change nothing that a stage could show, with params for each.
_HARMLESS: dict[str, Any] = {
    "account/login/cancel": {"loginId": "01a00000-0000-7000-8000-000000000000"},
    "app/read": {"appIds": []},
    "config/mcpServer/reload": None,
    "skills/extraRoots/set": {"extraRoots": []},
    "thread/backgroundTerminals/clean": {},
    "thread/goal/clear": {},
    "thread/increment_elicitation": {},
    "thread/decrement_elicitation": {},
    "thread/inject_items": {"items": [{"type": "message", "role": "user", "content": []}]},
    "thread/memoryMode/set": {"mode": "disabled"},
}
_ELSEWHERE = ("mcpServerStatus/list", "thread/timeline/list")
_WHOLE = {"model/list": {"includeHidden": True}, "config/read": {"includeLayers": True}}
_TABLES = ("agents", "history", "notice", "otel", "sandbox_workspace_write", "tools", "tui")
EMAIL, PLAN = "user@example.com", "plus"


def harmless_methods(recorder: Recorder) -> None:
    """Every such method that this release has, found in its schema, so that new ones are covered too."""
    schema = recorder.pack.read("schema.json")
    client = recorder.connect()
    client.start_thread()
    client.run_turn("first")
    client.drain()
    for method, entry in schema["client_requests"].items():
        name = entry["params"].get("$ref", "").rpartition("/")[2]
        required = set(schema["definitions"].get(name, {}).get("required", ()))
        params = _HARMLESS.get(method) or _WHOLE.get(method, {})
        if "threadId" in required:
            params = params | {"threadId": client.thread}
        reads = _READS.search(method) and method not in (*history.HANDLERS, *_ELSEWHERE)
        if (reads or method in _HARMLESS) and required <= set(params):
            reply = client.call(method, params if name else None)[-1]
            # A reply that tells of this thread's turn would be wrong for any other.
            if PROMPT not in json.dumps(reply) and client.turn not in json.dumps(reply):
                recorder.keep("discovery", method, [_neutral(method, reply)], THREAD=client.thread, **CLIENT)
    models = recorder.templates["discovery"]["model/list"][0]["result"]["data"]
    recorder.templates["commands"]["models"] = [model["model"] for model in models]
    _edit_config(recorder, client)
    client.close()


def _edit_config(recorder: Recorder, client: Client) -> None:
    def edit(key: str, value: Any, strategy: str = "replace") -> Json:
        return {"keyPath": key, "value": value, "mergeStrategy": strategy}

    trust = edit('projects."/sample.project"', {"trust_level": "untrusted"}, "upsert")
    for method, params in {
        "config/value/write": edit("model_verbosity", "low"),
        "config/batchWrite": {"edits": [trust, edit("model_verbosity", None), edit("model", MODEL)]},
    }.items():
        recorder.keep("discovery", method, client.call(method, params)[-1:])
    client.call("config/read", {})
    # Codex fills a table that is set at all with its defaults.
    unset = recorder.templates["discovery"]["config/read"][0]["result"]["config"]
    tables = [name for name in _TABLES if name in unset]
    recorder.configure("".join(f"[{name}]\n" for name in tables))
    shown = client.call("config/read", {})[-1]["result"]["config"]
    recorder.keep("discovery", "config-tables", {name: shown[name] for name in tables})


def _neutral(method: str, reply: Json) -> Json:
    """The config without what this stage has set."""
    if method != "config/read":
        return reply
    result = reply["result"]
    chosen = {key.partition(".")[0] for key in result["origins"]}
    config = {key: None if key in chosen else value for key, value in sorted(result["config"].items())}
    return reply | {"result": result | {"config": config, "origins": {}, "layers": []}}


def id_token() -> str:
    claims = {"email": EMAIL, "https://api.openai.com/auth": {"chatgpt_plan_type": PLAN}}
    parts = [
        base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in ({"alg": "none"}, claims)
    ]
    return ".".join(part.rstrip("=") for part in [*parts, "c2ln"])


def chatgpt_login() -> Plant:
    """A made-up subscription."""
    tokens = {
        "id_token": id_token(),
        "access_token": KEY,
        "refresh_token": KEY,
        "account_id": "sample-account",
    }
    auth = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2999-01-01T00:00:00Z"}
    return Plant("${CODEX_HOME}/auth.json", json.dumps(auth), mode=0o600)


def account(recorder: Recorder) -> None:
    client = recorder.connect()
    _show_account(recorder, client, "api-key")
    recorder.keep("discovery", "account/logout", client.call("account/logout", None, "account/updated"))
    _show_account(recorder, client, "none")
    params = {"type": "apiKey", "apiKey": KEY}
    frames = client.call("account/login/start", params, "account/login/completed", "account/updated")
    recorder.keep("discovery", "account/login/start.apiKey", frames)
    params = {"type": "chatgptAuthTokens", "accessToken": id_token(), "chatgptAccountId": "sample-account"}
    frames = client.call("account/login/start", params, "account/login/completed", "account/updated")
    recorder.keep("discovery", "account/login/start.chatgptAuthTokens", frames, PLAN=PLAN)
    client.close()
    recorder.stage.plant([chatgpt_login()])
    client = recorder.connect()
    _show_account(recorder, client, "chatgpt")
    client.close()
    provider = '[model_providers.own]\nname = "own"\nbase_url = "http://127.0.0.1:9/v1"\n'
    recorder.stage.plant([Plant("${CODEX_HOME}/auth.json")])
    recorder.configure(provider)
    client = recorder.connect("-c", 'model_provider="own"')
    _show_account(recorder, client, "own-provider")
    shown = client.result("config/read")["config"]["model_providers"]["own"]
    recorder.keep("discovery", "provider-defaults", shown | {"name": "", "base_url": None})
    client.close()


def _show_account(recorder: Recorder, client: Client, kind: str) -> None:
    # The schema leaves this old method out, but clients still call it.
    calls = {"getAuthStatus": client.call_invalid("getAuthStatus", {})}
    calls["account/read"] = client.call("account/read", {})
    calls["account/rateLimits/read"] = client.call("account/rateLimits/read", None)
    for method, frames in calls.items():
        recorder.keep("discovery", f"{method}.{kind}", [reply_in(frames)], EMAIL=EMAIL, PLAN=PLAN)
