"""One process tree, watched until it ends, stalls, floods or runs out of time.

The harness runs under the supervisor, which reports its pid and exit code on a pipe. Five times a second the
monitor samples the output, the journal and the tree; `tree.Idleness` says what counts as a stall. A harness
that works for ever never stalls, and meets `timeout_s`. After the harness's exit, processes that are still
shutting down get their time, and those that then sit idle are its orphans.
"""

import fcntl
import os
import resource
import selectors
import signal
import sys
import termios
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from .._base.errors import KitError
from .abridging import Sieve, Wanted
from .nursery import NURSERY, Supervisor
from .tree import Idleness, Tree, command_line

OUTPUT_LIMIT = 2**30
#: The limit where nothing is abridged.
_WHOLE_OUTPUT_LIMIT = 128 * 2**20
JOURNAL_LIMIT = 512 * 2**20
_KEPT_OF_A_FLOOD = 2**16
_OPEN_FILES = 1024
SAMPLE_S = 0.2
#: A stall is this much longer than `stall_s`. Harnesses poll at round intervals too, and would race with it.
_STALL_LEEWAY = 1.1
_CATCH_UP_S = 0.5
#: A slow reader begins once this many bytes have piled up and the harness rests, or else this much later.
_BACKLOG, _SLOW_READER_S = 8 * 2**10, 1.0
#: How long a process may sit idle, or work on, after the harness has ended before it counts as left behind.
ORPHAN_GRACE_S = 1.0
BUSY_ORPHAN_GRACE_S = 20.0


class Abandoned(Exception):
    """The run is no longer wanted, as after Ctrl-C."""


@dataclass(frozen=True)
class Job:
    command: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    #: The stage's folder, which marks the tree's processes on a system without a subreaper.
    stage: Path
    isolate: bool
    stall_s: float
    timeout_s: float
    #: The size of the stand-in's journal, which grows while it is active.
    activity: Callable[[], int] = lambda: 0
    stdin_open: bool = False
    #: The harness gets the signal once this file exists. Any but SIGINT goes to its whole process group.
    cancel_flag: Path | None = None
    cancel_signal: signal.Signals = signal.SIGINT
    slow_reader: bool = False
    #: What has to be kept of a long output. With None, all of it is.
    wanted: Wanted | None = None
    #: Called when the tree is first found asleep, even between two pieces of output.
    on_sleep: Callable[[], None] | None = None
    #: Called whenever the tree is found idle.
    on_idle: Callable[[], None] = lambda: None
    #: Called with each piece of output as it comes, after a number that tells the two streams apart.
    on_output: Callable[[int, bytes], None] = lambda *_: None
    abandoned: threading.Event = field(default_factory=threading.Event)


@dataclass
class Ending:
    started_at: float = 0.0
    ended_at: float = 0.0
    cancelled_at: float | None = None
    exit_code: int | None = None
    stopped: str | None = None
    orphans: tuple[str, ...] = ()
    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytearray = field(default_factory=bytearray)


def _allow_open_files() -> None:
    """A run holds about ten, dozens of runs may wait at once, and macOS starts with a limit of 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (_OPEN_FILES, hard))


def _unread_bytes(pipe: int) -> int:
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


def run_job(job: Job) -> Ending:
    """Run a command to its end. No process of its tree outlives this call."""
    with ExitStack() as stack:
        return Monitor(job, stack).until_done()


class Monitor:
    """A command that runs until `stack` closes, at the latest.

    One that is started `beside` another shares its network and its tree, and reading either reads both.
    """

    def __init__(self, job: Job, stack: ExitStack, beside: "Monitor | None" = None) -> None:
        _allow_open_files()
        self.job = job
        self.ending = Ending(started_at=time.monotonic())
        self.stdout, self.stderr = (
            Sieve(out, job.wanted) for out in (self.ending.stdout, self.ending.stderr)
        )
        self.together: list[Monitor] = beside.together if beside else []
        self.together.append(self)
        network = beside.supervisor.pid if beside and job.isolate else int(job.isolate)
        self.harness = 0
        self.cancel_by = 0.0
        self.reports = bytearray()
        last = stack.enter_context(ExitStack())
        try:
            self.supervisor: Supervisor = NURSERY.start(
                job.command, job.cwd, job.env, network, stack, stdin_open=job.stdin_open
            )
        except (OSError, ValueError) as error:
            raise KitError(f"cannot start {job.command[0]} in {job.cwd}: {error}") from None
        self.report = self.supervisor.report
        if beside:
            self.tree: Tree = beside.tree
            self.selector: selectors.BaseSelector = beside.selector
            self.tree.others.append(self.supervisor.pid)
        else:
            self.tree = Tree(self.supervisor.pid, job.stage, adopts=sys.platform == "linux")
            last.callback(self.tree.end_strays)
            self.selector = stack.enter_context(selectors.DefaultSelector())
        #: Stdout, for as long as a slow reader leaves it alone.
        self.unread: int | None = self.supervisor.stdout
        self.read_by = 0.0
        if not job.slow_reader:
            self._begin_reading()
        self.selector.register(self.supervisor.stderr, selectors.EVENT_READ, self.stderr)
        self.selector.register(self.report, selectors.EVENT_READ, self.reports)

    def until_done(self) -> Ending:
        ending = self.ending
        self.await_exit()
        if not ending.stopped:
            ending.orphans = self.await_rest()
        return ending

    def poll(self, timeout: float) -> None:
        """Wait that long at most for output or for the command's exit."""
        self._read(timeout)
        self._take_reports()

    def await_exit(self, unless: Callable[[], bool] = lambda: False) -> None:
        job, ending = self.job, self.ending
        idleness = Idleness(self.tree, tolerance=job.stall_s / 50, search_s=job.stall_s / 5)
        seen, sampled_at, on_sleep = (0, 0), time.monotonic(), job.on_sleep
        while ending.exit_code is None and not ending.stopped and not unless():
            awaits_cancel = job.cancel_flag is not None and ending.cancelled_at is None
            self.poll(0.01 if awaits_cancel else SAMPLE_S)
            now = time.monotonic()
            if awaits_cancel and self.harness and job.cancel_flag and job.cancel_flag.exists():
                self._cancel()
            if ending.exit_code is not None or now - sampled_at < SAMPLE_S:
                continue
            sampled_at, before, seen = now, seen, (self.stdout.size + self.stderr.size, job.activity())
            idle_s = idleness.sample(active=seen != before or not self.harness)
            if self.unread and _unread_bytes(self.unread) >= _BACKLOG:
                self.read_by = self.read_by or now + _SLOW_READER_S
                if idleness.is_asleep or now >= self.read_by:
                    self._begin_reading()
            if on_sleep and self.tree.is_asleep():
                on_sleep()
                on_sleep = None
            if idleness.is_asleep and idle_s >= SAMPLE_S:
                job.on_idle()
            if seen[1] > JOURNAL_LIMIT:
                ending.stopped = f"flooded codex until its journal passed {JOURNAL_LIMIT // 2**20} MiB"
            elif idle_s >= job.stall_s * _STALL_LEEWAY and idleness.is_asleep and self.tree.is_asleep():
                ending.stopped = "stalled, silent and idle, until the kit ended it"
            elif now - ending.started_at >= job.timeout_s:
                ending.stopped = "was still running when `timeout_s` ran out"
        ending.ended_at = time.monotonic()
        self._begin_reading()

    def _begin_reading(self) -> None:
        if self.unread:
            self.selector.register(self.unread, selectors.EVENT_READ, self.stdout)
            self.unread = None

    def _cancel(self) -> None:
        """The harness first gets to read what led up to the cancel, or load would decide what it knows."""
        self.cancel_by = self.cancel_by or time.monotonic() + _CATCH_UP_S
        if time.monotonic() >= self.cancel_by or self.tree.is_asleep():
            self.ending.cancelled_at = time.monotonic()
            with suppress(ProcessLookupError):
                number = self.job.cancel_signal
                (os.kill if number is signal.SIGINT else os.killpg)(self.harness, number)

    def await_rest(self) -> tuple[str, ...]:
        """Give what is shutting down its time, and name what stays."""
        idleness = Idleness(self.tree, tolerance=0.05)
        deadline = time.monotonic() + BUSY_ORPHAN_GRACE_S
        sampled_at = time.monotonic()
        while self.selector.get_map() and not self.ending.stopped and time.monotonic() < deadline:
            self._read(SAMPLE_S)
            if time.monotonic() - sampled_at >= SAMPLE_S:
                sampled_at = time.monotonic()
                if idleness.sample(active=False) >= ORPHAN_GRACE_S:
                    break
                if idleness.is_asleep:
                    self.job.on_idle()
        if self.tree.adopts and not self.selector.get_map():
            return ()
        return tuple(filter(None, map(command_line, self.tree.members())))

    def _read(self, timeout: float) -> None:
        if self.job.abandoned.is_set():
            raise Abandoned
        for key, _ in self.selector.select(timeout):
            if chunk := os.read(key.fd, 2**20):
                key.data.extend(chunk)
                if isinstance(key.data, Sieve):
                    self.job.on_output(key.fd, chunk)
            else:
                self.selector.unregister(key.fileobj)
        for monitor in self.together:
            ending, limit = monitor.ending, OUTPUT_LIMIT if monitor.job.wanted else _WHOLE_OUTPUT_LIMIT
            if monitor.stdout.size + monitor.stderr.size > limit:
                flooded = f"flooded its output with more than {limit // 2**20} MiB"
                ending.stopped = self.ending.stopped = flooded
                del ending.stdout[_KEPT_OF_A_FLOOD:], ending.stderr[_KEPT_OF_A_FLOOD:]

    def _take_reports(self) -> None:
        for line in os.fsdecode(bytes(self.reports)).splitlines():
            word, _, rest = line.partition(" ")
            if word == "failed":
                raise KitError(f"cannot start {self.job.command[0]}{rest}; check that it runs by hand")
            if word == "started":
                self.harness = int(rest)
            else:
                self.ending.exit_code = int(rest)
        self.reports.clear()
        if self.tree.adopts and self.report not in self.selector.get_map():
            with suppress(ValueError):
                self.tree.others.remove(self.supervisor.pid)
        if self.ending.exit_code is None and self.report not in self.selector.get_map():
            said = self.ending.stderr[-300:].decode(errors="replace")
            raise KitError(f"the process that watches the harness died: {said!r}")
