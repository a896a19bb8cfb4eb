"""Probes of how codex ends, and how it words its failures."""

import signal

from ..._base.values import Json
from ..client import PROMPT, TIMEOUT_S
from .registry import behaviour
from .stage import ProbeStage


@behaviour
def exit_on_signal(stage: ProbeStage) -> Json:
    """The exit code on each signal of an idle app-server and of `exec` in mid-turn; negative is death.

    Fix: take the outcome from the terminal event and from having sent the signal, never from the exit code.
    """
    codes: Json = {"exec": {}, "app-server": {}}
    for number in (signal.SIGINT, signal.SIGTERM):
        stage.reset()
        stage.steps = [{"kind": "hang"}]
        busy = stage.spawn("exec", "--json", PROMPT)
        assert busy.stdin
        busy.stdin.close()
        stage.wait_for(lambda: bool(stage.requests))
        for transport, process in {"exec": busy, "app-server": stage.app_server().process}.items():
            process.send_signal(number)
            codes[transport][number.name] = process.wait(TIMEOUT_S)
    return codes


@behaviour
def unauthorized_error_info(stage: ProbeStage) -> object:
    """The `codexErrorInfo` of a turn that fails on HTTP 401.

    Fix: accept a string, an object or null there, and report `message`.
    """
    provider = {
        "name": "once",
        "base_url": stage.model.url,
        "request_max_retries": 0,
        "stream_max_retries": 0,
    }
    stage.configure({"model_provider": "once", "model_providers": {"once": provider}})
    client = stage.app_server()
    stage.steps = [{"kind": "fail", "cause": "unauthorized", "message": "no"}]
    return client.refusing_turn(client.new_thread())[-1]["params"]["turn"]["error"]["codexErrorInfo"]


@behaviour
def usage_limit_apostrophe(stage: ProbeStage) -> str:
    """The apostrophe in "You've hit your usage limit".

    Fix: go by `codexErrorInfo`, or match either apostrophe.
    """
    stage.steps = [{"kind": "fail", "cause": "usage-limit", "message": "no"}]
    client = stage.app_server()
    message: str = client.refusing_turn(client.new_thread())[-1]["params"]["turn"]["error"]["message"]
    return message[message.index("ve hit") - 1]


@behaviour
def web_search_item_repeats_id(stage: ProbeStage) -> bool:
    """Whether a `web_search` item under `exec` holds the key `id` twice.

    Fix: parse events with a reader that allows a repeated key.
    """
    action = {"type": "search", "query": "tides"}
    stage.line_up({"type": "web_search_call", "id": "search", "status": "completed", "action": action})
    lines = [
        line for line in stage.run("exec", "--json", PROMPT).stdout.split("\n") if '"web_search"' in line
    ]
    return lines[-1].count('"id":') > 1
