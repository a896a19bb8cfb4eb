"""The `agentconformance` command. A subcommand is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence

from .._base.errors import KitError
from .._base.text import printable

COMMANDS = {
    "demo": "check the bundled reference harness and a flawed one",
    "init": "write a config and a driver",
    "run": "check harnesses against the rules",
    "rules": "list the rules",
    "explain": "show one rule's why, scenarios and fix",
    "baseline": "write today's failures down as known",
    "gate": "say whether a codex upgrade breaks a harness",
    "pack": "measure a real codex, so that the fake can play it",
    "pack-acp": "record a real ACP bridge, so that the fake ACP agent can play it",
    "fake": "write a fake codex for use from any test runner",
    "record": "record a real codex run, scrubbed",
    "check": "validate transcripts against the schemas and the protocol's order",
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"agentconformance {version('pytest-agentconformance')}")
        parser.exit()


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    """Only the chosen command's module is imported."""
    parser = argparse.ArgumentParser(
        prog="agentconformance", description="Hold a program that drives the codex CLI to its invariants."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, job in COMMANDS.items():
        command = commands.add_parser(name, help=job, description=f"{job[0].upper()}{job[1:]}.")
        if name == chosen:
            module = importlib.import_module(f".{name.replace('-', '_')}", __package__)
            module.add_arguments(command)
            command.set_defaults(handler=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Being told to stop cleans up just as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        args = _parser(argv[0] if argv else None).parse_args(argv)
        code = int(args.handler(args))
        sys.stdout.flush()
        return code
    except KitError as error:
        print(f"agentconformance: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("agentconformance: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    finally:
        signal.signal(signal.SIGTERM, previous)
