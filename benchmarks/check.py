"""Whether `check` streams: `python benchmarks/check.py [MIB]`.

Each log is a recorded app-server session over and over with fresh ids, once of MIB and once ten times that.
The kit is not imported here, because a child's peak memory starts from its parent's.
"""

import json
import os
import re
import sys
import tempfile
from pathlib import Path

FIXTURES = Path(__file__).parent.parent / "fixtures"
MOST_TIME, MOST_MEMORY = 12.0, 1.1
_UUID_START = re.compile(r"\b[0-9a-f]{8}(?=-[0-9a-f]{4}-)")


def session() -> str:
    """The first launch of the newest recording of ordinary turns, in both directions."""
    path = max(FIXTURES.glob("*/recordings/app-server-turns.jsonl"))
    records = map(json.loads, path.read_bytes().splitlines())
    frames = (each for each in records if each.get("direction") in ("in", "out") and not each.get("launch"))
    return "".join(frame["text"] + "\n" for frame in frames)


def measure(text: str, copies: int) -> tuple[float, int]:
    """The CPU seconds and the peak memory of one `check`."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as log:
        log.writelines(_UUID_START.sub(f"{copy:08x}", text) for copy in range(copies))
        log.flush()
        command = [sys.executable, "-m", "pytest_agentconformance", "check", log.name]
        _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        sys.exit("the log does not pass")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def main(mebibytes: float) -> int:
    text = session()
    copies = round(mebibytes * 2**20 / len(text))
    (start_up, _), (short, small), (long, large) = (measure(text, n) for n in (1, copies, 10 * copies))
    time, memory = (long - start_up) / (short - start_up), large / small
    print(f"ten times the file: {time:.1f} times the time after start-up, {memory:.2f} times the memory")
    print(f"{10 * copies * text.count(chr(10)) / (long - start_up):,.0f} frames a second")
    return 0 if time <= MOST_TIME and memory <= MOST_MEMORY else 1


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]) if sys.argv[1:] else 10))
