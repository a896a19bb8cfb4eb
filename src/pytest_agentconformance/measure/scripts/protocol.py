"""Recording scripts for how app-server starts, refuses requests and ends."""

import re
import signal

from ...steps import Hang, Say
from ..client import CLIENT_INFO, item_event, text_input
from ..recorder import Recorder
from .samples import MODEL, TEXT
from .threads import only_in
from .turns import keep

SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
_UNKNOWN_METHOD = "sample/method"


def errors(recorder: Recorder) -> None:
    client = recorder.connect(initialize=False)
    keep(recorder, client, "error.not-initialized", client.call_invalid("thread/start", {}))
    keep(recorder, client, "initialize", opted_in := client.initialize())
    keep(
        recorder, client, "error.initialized", client.call_invalid("initialize", {"clientInfo": CLIENT_INFO})
    )
    frames = client.call_invalid(_UNKNOWN_METHOD, {})
    keep(recorder, client, "error.unknown-method", frames, METHOD=_UNKNOWN_METHOD)
    # The message lists every method, including old ones that the schema leaves out.
    recorder.templates["app-server"]["methods"] = re.findall(r"`([^`]+)`", frames[-1]["error"]["message"])[1:]
    opted_in += client.start_thread() + client.run_turn("first", model=MODEL) + client.drain()
    client.close()

    client = recorder.connect(initialize=False)
    plain = client.initialize(experimental=False) + client.start_thread()
    plain += client.run_turn("second", model=MODEL) + client.drain()
    recorder.templates["app-server"]["experimental-notifications"] = only_in(opted_in, plain)
    keep(
        recorder,
        client,
        "error.experimental",
        client.call_invalid("collaborationMode/list", {}),
        METHOD="collaborationMode/list",
    )
    turn = {"threadId": client.thread, "input": text_input("third")}
    for method, params in (
        ("thread/start", None),
        ("thread/start", {"sandbox": "readOnly"}),
        ("thread/start", {"approvalPolicy": "always"}),
        ("thread/start", {"cwd": 3}),
        ("thread/start", {"ephemeral": "yes"}),
        ("thread/start", {"config": []}),
        ("thread/start", {"dynamicTools": [{"name": "tool", "description": "", "inputSchema": {}}]}),
        ("model/list", {"limit": -1}),
        ("turn/interrupt", {"threadId": client.thread}),
        ("turn/start", turn | {"input": "text"}),
        ("turn/start", turn | {"input": [{"type": "text"}]}),
        ("turn/start", turn | {"input": [{"type": "input_text"}]}),
        ("turn/start", turn | {"sandboxPolicy": {"type": "read-only"}}),
    ):
        client.call_invalid(method, params)  # The fake works these refusals out, so they are only recorded.
    client.close()


def signals(recorder: Recorder) -> None:
    recorder.script({number.name: [Say(TEXT), Hang()] for number in SIGNALS})
    for number in SIGNALS:
        client = recorder.connect()
        client.start_thread()
        client.start_turn(number.name)
        client.until(item_event("item/completed", "agentMessage"))
        client.process.send_signal(number)
        recorder.templates["commands"][f"app-server on signal {number}"] = client.wait()
