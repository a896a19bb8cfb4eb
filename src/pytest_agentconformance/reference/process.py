"""A codex process: its pipes, which are always drained, and its end, which leaves nothing behind."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress

from .loop import Loop
from .redaction import Tail
from .turn import Failure

#: How long codex gets to exit by itself, and then again after SIGTERM, in seconds.
GRACE = 2.0
READ_SIZE = 2**16


class Process:
    def __init__(
        self, loop: Loop, stderr: Tail, on_line: Callable[[bytes], None], on_exit: Callable[[], None]
    ) -> None:
        self.loop = loop
        self.stderr = stderr
        self.on_line = on_line
        self.on_exit = on_exit
        self.exit_code: int | None = None
        self._unfinished = bytearray()
        self._unsent = bytearray()
        self._closing = False
        self._watchdog: subprocess.Popen[bytes] | None = None

    def start(self, argv: list[str], env: dict[str, str], cwd: str) -> None:
        try:
            self.child = self.spawn(argv, env, cwd)
        except OSError as error:
            raise Failure(f"codex could not be started: {error}") from None
        assert self.child.stdin and self.child.stdout and self.child.stderr
        self.stdin = self.child.stdin
        self.out, self.err = self.child.stdout.fileno(), self.child.stderr.fileno()
        for fd in (self.stdin.fileno(), self.out, self.err):
            os.set_blocking(fd, False)
        self.watch_output()
        threading.Thread(target=self._await_exit, daemon=True).start()

    def spawn(self, argv: list[str], env: dict[str, str], cwd: str) -> "subprocess.Popen[bytes]":
        # A session of its own lets one signal reach a launcher and its child, and keeps Ctrl-C from both.
        pipe = subprocess.PIPE
        return subprocess.Popen(
            argv, env=env, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True
        )

    def start_watchdog(self) -> None:
        """For a codex that does not go with its stdin. This pipe closes even if the harness is killed."""
        command = ["/bin/sh", "-c", 'read _; kill -9 "-$0"', str(self.child.pid)]
        quiet = subprocess.DEVNULL
        self._watchdog = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
        )

    def watch_output(self) -> None:
        self.loop.watch(self.out, lambda: self.read(self.out, self.take_output))
        self.loop.watch(self.err, lambda: self.read(self.err, self.stderr.feed))

    def read(self, fd: int, take: Callable[[bytes], None]) -> bool:
        """Pass on what a pipe holds, and say whether it held anything."""
        try:
            data = os.read(fd, READ_SIZE)
        except BlockingIOError:
            return False
        if data:
            take(data)
        else:
            self.loop.unwatch(fd)
        return bool(data)

    def take_output(self, data: bytes) -> None:
        """Cut bytes, not text, and at newlines only: a read may end inside a character, and JSON strings
        may hold other line separators."""
        self._unfinished += data
        if b"\n" in data:
            *lines, self._unfinished = self._unfinished.split(b"\n")
            for line in lines:
                self.on_line(bytes(line))

    def write(self, data: bytes) -> None:
        """Send without blocking, since codex may itself be waiting for its output to be read."""
        if not self.stdin.closed:
            self._unsent += data
            self._flush()

    def close_input(self) -> None:
        self._closing = True
        self.write(b"")

    def _flush(self) -> None:
        fd = self.stdin.fileno()
        try:
            del self._unsent[: os.write(fd, self._unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent.clear()
        if self._unsent:
            self.loop.watch(fd, self._flush, writing=True)
            return
        self.loop.unwatch(fd)
        if self._closing:
            self.stdin.close()

    def _await_exit(self) -> None:
        code = self.child.wait()
        self.loop.post(lambda: self.exited(code))

    def exited(self, code: int) -> None:
        """The exit ends the output. End of file may never come: a grandchild can hold the pipes."""
        while self.read(self.out, self.take_output) or self.read(self.err, self.stderr.feed):
            pass
        self.take_output(b"\n")
        self.exit_code = code
        self.on_exit()

    def death(self) -> str:
        """Why codex is gone, with its own last words."""
        code = self.exit_code or 0
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        return f"codex {how} before the turn ended. {self.stderr.text()}".strip()

    def wait(self, seconds: float | None) -> bool:
        return self.loop.run_until(lambda: self.exit_code is not None, seconds)

    def send_signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.child.pid, number)

    def stop(self, *, patiently: bool) -> None:
        """End codex and all that it started. Patience lets it save the thread first."""
        self.close_input()
        if not self.wait(GRACE if patiently else 0):
            self.send_signal(signal.SIGTERM)
            self.wait(GRACE)
        self.send_signal(signal.SIGKILL)
        self.wait(None)
        if self._watchdog:
            self._watchdog.kill()
            self._watchdog.communicate()
        for pipe in (self.child.stdin, self.child.stdout, self.child.stderr):
            if pipe and not pipe.closed:
                self.loop.unwatch(pipe.fileno())
                pipe.close()
