"""Starting supervisors. One process forks them all, since starting Python for each is a tenth of a run."""

import marshal
import os
import socket
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .environment import inherited_environment
from .network import SUPERVISOR

#: Held while forking and while writing an executable. A child that inherits the file open for writing would
#: make running it fail with "text file busy".
SPAWNING = threading.Lock()


@dataclass(frozen=True)
class Supervisor:
    pid: int
    #: The reading ends of its pipes.
    stdout: int
    stderr: int
    report: int


class _Nursery:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Its process stays for as long as anybody is in this block."""
        with self._lock:
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._end()

    def start(
        self,
        command: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        network: int,
        stack: ExitStack,
        *,
        stdin_open: bool,
    ) -> Supervisor:
        """When `stack` closes, the supervisor ends all that it has started, and is waited for."""
        stack.enter_context(self.kept())
        with ExitStack() as theirs:

            def pipe(*, ours: int) -> tuple[int, int]:
                ends = os.pipe()
                stack.callback(os.close, ends[ours])
                theirs.callback(os.close, ends[1 - ours])
                return ends

            stdout, stderr, report = (pipe(ours=0) for _ in range(3))
            stdin = pipe(ours=1)[0] if stdin_open else theirs.enter_context(open(os.devnull)).fileno()
            control, other_end = socket.socketpair()
            stack.enter_context(control).settimeout(None)
            self._ask([stdin, stdout[1], stderr[1], report[1], theirs.enter_context(other_end).fileno()])
        stack.callback(_release, control)
        variables = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
        request = marshal.dumps(([*map(os.fsencode, command)], os.fsencode(cwd), variables, network))
        control.sendall(len(request).to_bytes(8) + request)
        if not (pid := control.recv(32)):
            raise OSError("the process that watches the harness did not start")
        return Supervisor(int(pid), stdout[0], stderr[0], report[0])

    def _ask(self, descriptors: list[int]) -> None:
        with self._lock:
            if self._running and self._running[0].poll() is not None:
                self._end()
            if not self._running:
                ours, theirs = socket.socketpair()
                with theirs, SPAWNING:
                    nursery = subprocess.Popen(
                        SUPERVISOR,
                        stdin=theirs.fileno(),
                        stdout=subprocess.DEVNULL,
                        cwd="/",
                        env=inherited_environment(),
                        start_new_session=True,
                    )
                self._running = nursery, ours
            socket.send_fds(self._running[1], [b"."], descriptors)
            # On macOS a socket may arrive closed if its sender closes it before it has been received.
            self._running[1].recv(1)

    def _end(self) -> None:
        if self._running:
            (nursery, requests), self._running = self._running, None
            with requests, suppress(OSError):
                requests.shutdown(socket.SHUT_WR)
            nursery.wait()


def _release(control: socket.socket) -> None:
    with suppress(OSError):
        control.shutdown(socket.SHUT_WR)
        while control.recv(32):
            pass


NURSERY = _Nursery()
