"""Whether memory stays flat as a harness writes more: `python benchmarks/memory.py [MB…]`.

The harness is one `codex exec` that first writes a build log, half to stderr and half to a file.
The kit is not imported here, because a child's peak memory starts from its parent's.
"""

import os
import subprocess
import sys
import tempfile
import time

RULES = ("redaction.key-in-logs", "redaction.echoed-secret", "exit.success", "exit.failed-turn")
HARNESS = """
log() { yes 'cc -O2 -c src/unit.c -o build/unit.o' | head -c "$1"; }
log "$1" >&2; log "$1" >build.log
exec codex exec --json -- "$2" </dev/null
"""


def measure(megabytes: int) -> tuple[int, float]:
    """The peak memory in MiB, and the seconds."""
    rules = [word for rule in RULES for word in ("--rule", rule)]
    harness = ["sh", "-c", HARNESS, "sh", str(megabytes * 500_000), "{prompt}"]
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pytest_agentconformance", "run", *rules, "--", *harness]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as kit:
            _, status, usage = os.wait4(kit.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1)
    return usage.ru_maxrss // 2 ** (20 if sys.platform == "darwin" else 10), time.perf_counter() - started


if __name__ == "__main__":
    quiet, _ = measure(0)
    print(f"nothing written: {quiet} MiB")
    for size in map(int, sys.argv[1:] or (50, 500)):
        peak, seconds = measure(size)
        print(f"{size} MB in each run: {peak} MiB, {peak / quiet:.2f} times as much, in {seconds:.0f} s")
