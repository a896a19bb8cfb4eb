"""Finding the processes of a run, and telling whether they are idle.

On Linux the supervisor adopts orphans, so a run's processes are its descendants. Elsewhere a daemon leaves
the tree, and is found again by the `MARKER` in its environment or by a working folder on the stage.
"""

import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

#: The variable that marks a run's processes. Its value is a path on the stage.
MARKER = "AGENTCONFORMANCE_CODEX"
_AWAKE = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)


@dataclass(frozen=True)
class Tree:
    supervisor: int
    stage: Path
    #: Whether the supervisor is a subreaper. Where it is not, a double fork takes a process out of its tree.
    adopts: bool
    #: The supervisors of the run's other commands, such as the clients of a service.
    others: list[int] = field(default_factory=list)

    def members(self) -> list[psutil.Process]:
        found: list[psutil.Process] = []
        for supervisor in (self.supervisor, *self.others):
            with suppress(psutil.Error):
                found += psutil.Process(supervisor).children(recursive=True)
        return found + [stray for stray in self._strays() if stray not in found]

    def is_asleep(self) -> bool:
        return not _any_awake(self.members())

    def end_strays(self) -> None:
        for process in self._strays():
            with suppress(psutil.Error):
                process.kill()

    def _strays(self) -> list[psutil.Process]:
        if self.adopts:
            return []
        return [process for process in psutil.process_iter() if self._is_marked(process)]

    def _is_marked(self, process: psutil.Process) -> bool:
        if process.pid in (self.supervisor, *self.others):
            return False
        try:
            if Path(process.environ().get(MARKER, "")).is_relative_to(self.stage):
                return True
            # A shell that someone opened in the stage has a terminal; a run's processes have none.
            return Path(process.cwd()).is_relative_to(self.stage) and not process.terminal()
        except (psutil.Error, OSError):
            return False


class Idleness:
    """For how long a tree has been idle. A harness has stalled once that reaches its `stall_s`.

    A plain timeout would fail good harnesses on a busy machine, so the clock starts again on any sign of
    work:

    - new output, or a new record in the journal, which the caller reports as `active`
    - more than `tolerance` seconds of CPU since the clock last started. A loop that only polls uses less
    - a thread that runs or waits for a core in two samples in a row. A starved tree gets little CPU, but is
      always found waiting for it, and a polling loop seldom is twice
    """

    def __init__(self, tree: Tree, tolerance: float, search_s: float = 0) -> None:
        """A sleeping tree is searched for new members only every `search_s`: that reads every process."""
        self._tree = tree
        self._search_s, self._search_at = search_s, 0.0
        self._members: list[psutil.Process] = []
        self._tolerance = tolerance
        self._since = time.monotonic()
        self._spent = 0.0
        self._cpu: dict[int, float] = {}
        #: Whether no thread wanted a core at the last sample.
        self.is_asleep = True

    def sample(self, *, active: bool) -> float:
        if active or self._is_working():
            self._since, self._spent, self._search_at = time.monotonic(), 0.0, 0.0
        return time.monotonic() - self._since

    def _is_working(self) -> bool:
        if not self.is_asleep or time.monotonic() >= self._search_at:
            self._members, self._search_at = self._tree.members(), time.monotonic() + self._search_s
        cpu, members = {}, self._members
        was_asleep, self.is_asleep = self.is_asleep, not _any_awake(members)
        for process in members:
            with suppress(psutil.Error):
                times = process.cpu_times()
                cpu[process.pid] = times.user + times.system
        self._spent += sum(used - self._cpu.get(pid, 0.0) for pid, used in cpu.items())
        self._cpu = cpu
        return not (was_asleep or self.is_asleep) or self._spent > self._tolerance


def command_line(process: psutil.Process) -> str:
    """Empty for a process that has ended."""
    with suppress(psutil.Error):
        return " ".join(process.cmdline())
    return ""


def _any_awake(processes: Sequence[psutil.Process]) -> bool:
    if not (psutil.MACOS and processes):
        return any(map(_wants_a_core, processes))
    # On macOS psutil calls every live process running. Only the system's own `ps` may look at its threads.
    command = ["/bin/ps", "-o", "state=", "-p", ",".join(str(process.pid) for process in processes)]
    states = subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()
    return any(state.startswith(("R", "U")) for state in states)


def _wants_a_core(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        if process.status() in _AWAKE:
            return True
        # Linux reports a process in the state of its main thread.
        for thread in process.threads()[1:] if psutil.LINUX and process.num_threads() > 1 else ():
            with suppress(psutil.Error):
                if psutil.Process(thread.id).status() in _AWAKE:
                    return True
    return False
