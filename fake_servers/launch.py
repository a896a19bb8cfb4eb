"""What a stage's stubs run: `python -IS launch.py SCRIPT ROLE [ARGUMENT...]`."""

import gc
import os
import sys

#: The module that plays each role, and for the role `codex` each player.
MODULES = {
    "fake": "codex",
    "proxy": "proxy",
    "relay": "proxy",
    "replay": "replay",
    "acp-agent": "acp",
    "witness": "mcp_stub",
}


def main(path: str, role: str, *argv: str) -> int:
    # Start-up makes no garbage worth looking for.
    gc.set_threshold(100_000)
    # Python put no folder on the path, and one that held the kit's modules would shadow the standard library.
    sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    try:
        script = __import__("fake_servers.script", fromlist=["load"]).load(path)
    except (OSError, ValueError) as error:
        print(f"agentconformance: {path}: {error}; set the stand-in up again", file=sys.stderr)
        return 2
    script.exit_with_stage()
    module = MODULES[script.player if role == "codex" else role]
    try:
        return int(__import__(f"fake_servers.{module}", fromlist=["main"]).main(script, list(argv)) or 0)
    except Exception as error:
        print(f"agentconformance: the stand-in crashed: {error!r}", file=sys.stderr, flush=True)
        __import__("fake_servers.journal", fromlist=["Journal"]).Journal(script).crash(error)
        raise


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
