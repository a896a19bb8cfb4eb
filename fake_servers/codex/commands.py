"""The subcommands that run no turn, such as `--version`, `login`, `mcp list` and `debug models`."""

from __future__ import annotations

import json

from ..codex_config.features import features_on
from ..codex_config.showing import list_servers
from ..codex_config.unmodelled import not_modelled
from ..templates import Gap, Templates, fill, overlay
from ..wire import banner, refuse_tui
from . import account

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from .process import Process


def run(process: Process) -> int:
    process.wire.start()
    command = process.call.command
    refuse_tui(process.journal, command)
    if command not in _COMMANDS:
        raise Gap(f"the fake cannot play `codex {command}`; run this harness with --real-codex")
    if command not in ("version", "help", ""):
        process.call.load()
    return _COMMANDS[command](process)


def _replay(process: Process, name: str, slots: Json | None = None) -> int:
    recorded = fill(process.commands.recorded(name), slots or {})
    for line in recorded["stdout"]:
        process.wire.send(line)
    for line in recorded["stderr"]:
        process.wire.stderr(line)
    return int(recorded["exit"])


def _version(process: Process) -> int:
    name = "exec --version" if "exec" in process.argv else "--version"
    process.wire.send(banner(process.script, process.journal, process.commands.recorded(name)["stdout"][0]))
    return 0


def _help(process: Process) -> int:
    if process.call.help is None:
        raise Gap("the pack does not have this command's help")
    return _print(process, process.call.help)


def _interactive(process: Process) -> int:
    """Without a subcommand codex wants a terminal."""
    process.journal.write("rejected", what="start", message=process.commands.recorded("")["stderr"][-1])
    return _replay(process, "")


def _login_status(process: Process) -> int:
    auth = process.call.account()
    return _replay(process, f"login status.{account.login_kind(auth)}", account.login_slots(auth))


def _login(process: Process) -> int:
    if not process.call.flag("with-api-key"):
        raise Gap("the fake can log in only with --with-api-key")
    if not (key := process.wire.read_all().strip()):
        return _replay(process, "login --with-api-key.empty")
    account.store_key(process, key)
    return _replay(process, "login --with-api-key")


def _logout(process: Process) -> int:
    logged_in = account.login_kind(process.call.account()) != "none"
    account.log_out(process)
    return _replay(process, "logout" if logged_in else "logout.none")


def _list_features(process: Process) -> int:
    on = features_on(process.call.load())
    for line in process.commands.recorded("features list")["stdout"]:
        process.wire.send(f"{line.rpartition(' ')[0]} {json.dumps(line.split()[0] in on)}")
    return 0


def _list_models(process: Process) -> int:
    if process.call.load().get("model_catalog_json") and not process.call.flag("bundled"):
        raise Gap(not_modelled("a catalogue of models from `model_catalog_json`"))
    process.wire.send(Templates(process.script.pack, "catalogue").recorded("debug models"))
    process.assume("leaves the long texts of `debug models` empty")
    return 0


def _list_servers(process: Process) -> int:
    return _print_json(process, list_servers(process.call.load()))


def _get_server(process: Process) -> int:
    name, config = process.call.value("NAME") or "", process.call.load()
    for server in list_servers(config):
        if server["name"] == name:
            members = config.get("mcp_servers", name) | server
            return _print_json(process, overlay(process.commands.recorded("mcp get"), members))
    return _replay(process, "mcp get.unknown", {"SERVER": name})


def _print_json(process: Process, value: object) -> int:
    if not process.call.flag("json"):
        raise Gap(f"the fake plays `codex {process.call.command}` only with --json")
    return _print(process, json.dumps(value, indent=2, ensure_ascii=False))


def _print(process: Process, text: str) -> int:
    for line in text.removesuffix("\n").split("\n"):
        process.wire.send(line)
    return 0


_COMMANDS = {
    "": _interactive,
    "version": _version,
    "help": _help,
    "login": _login,
    "login status": _login_status,
    "logout": _logout,
    "debug models": _list_models,
    "features list": _list_features,
    "mcp list": _list_servers,
    "mcp get": _get_server,
}
