"""The fake `codex`: it says what its pack recorded, and computes what `codex_config` has measured."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from ..script import Script


def main(script: Script, argv: list[str]) -> NoReturn:
    # The kit imports this package for `compose`, which needs none of these.
    from ..codex_config import Refusal
    from ..templates import Gap
    from .process import Process

    process = Process(script, argv)
    try:
        if process.call.refusal:
            raise process.call.refusal
        if process.call.command == "app-server":
            from .app_server import serve as run
        elif process.call.transport == "exec":
            from .exec import run
        else:
            from .commands import run
        code = run(process)
    except Refusal as refusal:
        process.journal.write("rejected", what=refusal.what, message=refusal.message)
        # Codex ends a config's error with a newline, also one that already has its own.
        process.say_aside(f"{refusal.message}\n" if refusal.what == "config" else refusal.message)
        code = refusal.exit_code
    except Gap as gap:
        process.gap(gap)
        process.say_aside(f"agentconformance: {gap}")
        code = 1
    process.exit(code)
