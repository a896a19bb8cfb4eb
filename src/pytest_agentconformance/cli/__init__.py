"""The `agentconformance` command. A subcommand is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import gc
import importlib
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from .._base.errors import KitError
from .._base.text import printable
from .streams import guarded_streams

COMMANDS = {
    "demo": "check the bundled reference harness and a flawed one",
    "init": "propose a config for this repository, and try it",
    "run": "check harnesses against the rules",
    "watch": "run your own tests, and judge what they make codex see",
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
_OUTPUTS = ("json", "junit", "html", "markdown", "output")
_STOPPING = (
    signal.SIGINT,
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGQUIT,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
    signal.SIGXCPU,
)
#: A closed terminal sends SIGHUP twice, and a launcher such as npm passes on a Ctrl-C that we got too.
_SAME_STOP_S = 0.5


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
    with _signals_as_ctrl_c(), guarded_streams() as stdout:
        try:
            code = _run(argv)
        except SystemExit:  # From --help, --version or a bad argument.
            stdout.flush()
            if not stdout.error:
                raise
        stdout.flush()
        if isinstance(stdout.error, BrokenPipeError):
            return 128 + signal.SIGPIPE
        if stdout.error:
            print(f"agentconformance: stdout cannot be written: {stdout.error.strerror}", file=sys.stderr)
            return 2
        return code


def _own_arguments() -> argparse.Namespace:
    """The command's imports live as long as this process, so the garbage collector is spared them."""
    gc.disable()
    try:
        return _arguments(sys.argv[1:])
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()


def _arguments(argv: Sequence[str]) -> argparse.Namespace:
    return _parser(argv[0] if argv else None).parse_args(argv)


def _run(argv: Sequence[str] | None) -> int:
    try:
        args = _own_arguments() if argv is None else _arguments(argv)
        # With an output of `-`, stdout holds that alone.
        is_taken = any(getattr(args, name, None) == Path("-") for name in _OUTPUTS)
        with redirect_stdout(sys.stderr if is_taken else sys.stdout):
            return int(args.handler(args))
    except KitError as error:
        print(f"agentconformance: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("agentconformance: interrupted", file=sys.stderr)
        return 130


@contextmanager
def _signals_as_ctrl_c() -> Iterator[None]:
    """So that each cleans up. One that is ignored, as under nohup, stays so."""
    quiet_until = 0.0

    def interrupt(*_: object) -> None:
        nonlocal quiet_until
        if time.monotonic() >= quiet_until:
            quiet_until = time.monotonic() + _SAME_STOP_S
            raise KeyboardInterrupt

    fatal = (signal.SIG_DFL, signal.default_int_handler)
    before = {it: signal.signal(it, interrupt) for it in _STOPPING if signal.getsignal(it) in fatal}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
