"""Takes of how app-server starts, refuses requests and ends."""

import re
import signal

from ...steps import Hang, Say
from .client import CLIENT_INFO, item_event, text_input
from .samples import MODEL, TEXT
from .studio import Studio
from .threads import only_in
from .turns import keep

SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
_UNKNOWN_METHOD = "sample/method"


def errors(studio: Studio) -> None:
    client = studio.connect(initialize=False)
    keep(studio, client, "error.not-initialized", client.miscall("thread/start", {}))
    keep(studio, client, "initialize", opted_in := client.initialize())
    keep(studio, client, "error.initialized", client.miscall("initialize", {"clientInfo": CLIENT_INFO}))
    frames = client.miscall(_UNKNOWN_METHOD, {})
    keep(studio, client, "error.unknown-method", frames, METHOD=_UNKNOWN_METHOD)
    # The message lists every method, including old ones that the schema leaves out.
    studio.clips["app-server"]["methods"] = re.findall(r"`([^`]+)`", frames[-1]["error"]["message"])[1:]
    opted_in += client.start_thread() + client.run_turn("first", model=MODEL) + client.stragglers()
    client.close()

    client = studio.connect(initialize=False)
    plain = client.initialize(experimental=False) + client.start_thread()
    plain += client.run_turn("second", model=MODEL) + client.stragglers()
    studio.clips["app-server"]["experimental-notifications"] = only_in(opted_in, plain)
    keep(
        studio,
        client,
        "error.experimental",
        client.miscall("collaborationMode/list", {}),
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
        client.miscall(method, params)  # The fake works these refusals out, so they are only recorded.
    client.close()


def signals(studio: Studio) -> None:
    studio.script({number.name: [Say(TEXT), Hang()] for number in SIGNALS})
    for number in SIGNALS:
        client = studio.connect()
        client.start_thread()
        client.start_turn(number.name)
        client.until(item_event("item/completed", "agentMessage"))
        client.process.send_signal(number)
        studio.clips["commands"][f"app-server on signal {number}"] = client.wait()
