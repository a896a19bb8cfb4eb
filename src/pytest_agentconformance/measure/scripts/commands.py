"""The recording script for the subcommands that run no turn."""

import json
from dataclasses import asdict

from ..recorder import Recorder
from .discovery import chatgpt_login
from .samples import SERVER, SERVER_TABLE

#: Codex shows the first eight and the last five characters of a key.
_KEY, _MASKED_KEY = "sample-key-of-no-value", "sample-k***value"


def others(recorder: Recorder) -> None:
    def keep(name: str, *more: str, stdin: str = "") -> None:
        output = recorder.run(*name.partition(".")[0].split(), *more, stdin=stdin)
        recorder.keep("commands", name, asdict(output), MASKED_KEY=_MASKED_KEY, SERVER=SERVER)

    for name in (
        "",
        "--version",
        "exec --version",
        "features list",
        "logout",
        "logout.none",
        "login status.none",
    ):
        keep(name)
    keep("login --with-api-key.empty")
    keep("login --with-api-key", stdin=_KEY)
    keep("login status.api-key")
    recorder.stage.plant([chatgpt_login()])
    keep("login status.chatgpt")
    keep("mcp get.unknown", SERVER, "--json")
    recorder.configure(SERVER_TABLE)
    recorder.run("mcp", "list", "--json")
    shown = json.loads("".join(recorder.run("mcp", "get", SERVER, "--json").stdout))
    recorder.templates["commands"]["mcp get"] = dict.fromkeys(shown)
