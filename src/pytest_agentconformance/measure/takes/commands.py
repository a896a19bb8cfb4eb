"""The take of the subcommands that run no turn."""

import json
from dataclasses import asdict

from .discovery import chatgpt_login
from .samples import SERVER, SERVER_TABLE
from .studio import Studio

#: Codex shows the first eight and the last five characters of a key.
_KEY, _MASKED_KEY = "sample-key-of-no-value", "sample-k***value"


def others(studio: Studio) -> None:
    def keep(name: str, *more: str, stdin: str = "") -> None:
        output = studio.run(*name.partition(".")[0].split(), *more, stdin=stdin)
        studio.keep("commands", name, asdict(output), MASKED_KEY=_MASKED_KEY, SERVER=SERVER)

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
    studio.stage.plant([chatgpt_login()])
    keep("login status.chatgpt")
    keep("mcp get.unknown", SERVER, "--json")
    studio.configure(SERVER_TABLE)
    studio.run("mcp", "list", "--json")
    shown = json.loads("".join(studio.run("mcp", "get", SERVER, "--json").stdout))
    studio.clips["commands"]["mcp get"] = dict.fromkeys(shown)
