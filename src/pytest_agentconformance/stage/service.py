"""One act of a long-lived harness: start it, wait until it is ready, ask it for work, and stop it.

The service, each request and the teardown are commands of their own, in one network and one process tree. So
a request stalls only when the service is idle too, and a cancel reaches the client alone. What the service
prints does not count as activity: a heartbeat in its log would hide every stall.
"""

import os
import re
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import psutil

from .._base.errors import KitError
from .._base.values import Json
from .._base.vocabulary import Outcome
from ..model.expectations import excerpt
from ..model.journal import FaultFired, Launch, Rejected, TurnStarted, only
from ..model.scenario import Act
from ..model.service import Request, Service, ServiceRun
from .case import read_result
from .process import BUSY_ORPHAN_GRACE_S, ORPHAN_GRACE_S, SAMPLE_S, Ending, Job, Monitor
from .subject import Invocation, Subject
from .tree import Idleness, command_line
from .world import Stage

_PROBER = (sys.executable, "-IS", str(Path(__file__).with_name("prober.py")))
_GLANCE_S = 0.02
#: A service that is still at work this long after a request is taken as it is.
_SETTLING_S = 2.0
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")

Invoke = Callable[[Subject, Json], Invocation]


def run_long_lived(
    subject: Subject, stage: Stage, act: Act, case: Json, job: Job, invoke: Invoke
) -> tuple[Ending, ServiceRun]:
    """The ending is the last request's. `job` gives the limits of each command, and `invoke` the rest."""
    with ExitStack() as stack:
        return _Session(subject, stage, act, job, invoke, stack).run(case)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _filled(subject: Subject, placeholder: str, value: str) -> Subject:
    harness = subject.harness
    update = {
        "command": tuple(word.replace(placeholder, value) for word in harness.command),
        "acp": tuple(word.replace(placeholder, value) for word in harness.acp),
        "env": {name: text.replace(placeholder, value) for name, text in harness.env.items()},
    }
    return replace(subject, harness=harness.model_copy(update=update))


def _text(output: bytearray) -> str:
    return output.decode(errors="replace")


class _Session:
    def __init__(
        self, subject: Subject, stage: Stage, act: Act, job: Job, invoke: Invoke, stack: ExitStack
    ) -> None:
        self.port = str(_free_port())
        self.subject = _filled(subject, "{port}", self.port)
        self.stage, self.act, self.job, self.invoke, self.stack = stage, act, job, invoke, stack
        self.monitors: list[Monitor] = []
        self.server: Monitor | None = None
        self.requests: list[Request] = []

    def run(self, case: Json) -> tuple[Ending, ServiceRun]:
        cases = [case]
        if self.act.requests:
            cases = [{name: case[name] for name in case if name != "turns"} | each for each in case["turns"]]
        if service := self.subject.harness.service:
            self.server = self._start(self._job(cases[0], service.command, service.cwd))
            if obstacle := self._await_ready(self.server, service, cases[0]):
                return self._never_ready(self.server, obstacle)
            if self.job.cancel_flag and self.job.cancel_flag.exists():
                why = "the service gets there as it starts, before there is a request to cancel"
                return self.server.ending, ServiceRun(not_asked=why)
        for index, each in enumerate(cases):
            client = self._serve(index, each, is_last=each is cases[-1])
            if client.ending.stopped:
                break
        return self._finish(client, cases[-1])

    def _job(self, case: Json, command: tuple[str, ...], cwd: str | None = None) -> Job:
        """For one of the harness's commands other than its client."""
        harness = self.subject.harness
        other = harness.model_copy(update={"command": command, "acp": (), "cwd": cwd or harness.cwd})
        words, folder, env = self.invoke(
            _filled(replace(self.subject, harness=other), "{port}", self.port), case
        )
        # Into a pipe Python holds its output back, and with it the line that says `ready`.
        env = {"PYTHONUNBUFFERED": "1"} | env
        return replace(self.job, command=words, cwd=folder, env=env, cancel_flag=None)

    def _start(self, job: Job) -> Monitor:
        monitor = Monitor(job, self.stack, beside=self.monitors[0] if self.monitors else None)
        self.monitors.append(monitor)
        while not monitor.harness:
            monitor.poll(SAMPLE_S)
        return monitor

    def _await_ready(self, server: Monitor, service: Service, case: Json) -> str | None:
        """What stands in the way, if it does not get ready."""
        ready = self.subject.expand(service.ready, {"workspace": case["workspace"], "port": self.port})
        form, _, rest = ready.partition(":")
        prober = None
        if form in ("http", "tcp"):
            prober = self._start(replace(server.job, command=(*_PROBER, ready), stdin_open=False))
        deadline = time.monotonic() + service.ready_s
        idleness, sampled_at = Idleness(server.tree, tolerance=0.05), time.monotonic()
        while True:
            server.poll(_GLANCE_S)
            if prober:
                prober.poll(0)
                if prober.ending.exit_code == 0:
                    return None
            elif (
                (server.job.cwd / self.stage.fill(rest)).exists()
                if form == "file"
                else re.search(rest, _COLOUR.sub("", self._output(server)), re.MULTILINE)
            ):
                return None
            # One that exits with 0 may have left a daemon behind.
            if server.ending.exit_code or (server.ending.exit_code == 0 and not self._lives(server, prober)):
                server.poll(_GLANCE_S)
                return f"it exited with {server.ending.exit_code}"
            if server.ending.stopped:
                return f"it {server.ending.stopped}"
            if time.monotonic() >= deadline:
                heard = _text(prober.ending.stdout).splitlines()[-1:] if prober else []
                return f"{ready} did not hold within `ready_s`" + "".join(f" ({each})" for each in heard)
            if time.monotonic() - sampled_at >= SAMPLE_S:
                sampled_at = time.monotonic()
                if idleness.sample(active=False) >= ORPHAN_GRACE_S:
                    self.job.on_idle()

    def _lives(self, server: Monitor, prober: Monitor | None) -> bool:
        return any(each.pid != (prober and prober.harness) for each in server.tree.members())

    def _output(self, monitor: Monitor) -> str:
        return _text(monitor.ending.stdout) + _text(monitor.ending.stderr)

    def _never_ready(self, server: Monitor, obstacle: str) -> tuple[Ending, ServiceRun]:
        """A service may rightly refuse to start on a codex that the scenario has broken."""
        events = self.stage.events()
        refusals = [each.message.strip() for each in only(Rejected, events) if each.what != "override"]
        said = excerpt(self._output(server), 600)
        message = f"the service never got ready: {obstacle}. "
        message += f"Codex refused it: {refusals[0].splitlines()[0]}. " if refusals else ""
        message += f"Its last output: {said}" if said else "It printed nothing"
        is_broken = only(FaultFired, events) or self.act.codex_unusable or (refusals and self.act.plants)
        if not is_broken and not self.act.env:
            raise KitError(message)
        if server.ending.exit_code is None:
            return server.ending, ServiceRun(not_asked="the service does not get ready on such a codex")
        ending = replace(server.ending, exit_code=server.ending.exit_code or 1, ended_at=time.monotonic())
        return ending, ServiceRun(never_ready=message)

    def _serve(self, index: int, case: Json, *, is_last: bool) -> Monitor:
        client, request = self._ask(index, case)
        if index and request.outcome is not Outcome.SUCCESS and not client.ending.stopped:
            turns = only(TurnStarted, self.stage.events())
            if all(turn.index != index for turn in turns) and not self._has_died():
                # It may be restarting codex, and turning requests away meanwhile.
                self._rest(self.subject.harness.stall_s)
                client, request = self._ask(index, case)
        if not client.ending.stopped and client.ending.exit_code is not None:
            self._settle()
            if is_last and (self.act.requests or request.outcome is not Outcome.SUCCESS):
                self._rest(ORPHAN_GRACE_S, until=lambda: not self._running())
        self.requests.append(request.model_copy(update={"running": self._running()}))
        return client

    def _ask(self, index: int, case: Json) -> tuple[Monitor, Request]:
        result_path = Path(case["result_path"])
        with suppress(OSError):
            result_path.unlink()
        command, cwd, env = self.invoke(_filled(self.subject, "{request}", f"request-{index + 1}"), case)
        flag, stops = self.job.cancel_flag, self.act.stops_service
        client = self._start(
            replace(self.job, command=command, cwd=cwd, env=env, cancel_flag=None if stops else flag)
        )
        client.await_exit(unless=lambda: bool(stops and flag and flag.exists()))
        client.poll(0)
        try:
            result = read_result(result_path)
        except KitError:
            result = None
        ending = client.ending
        return client, Request(
            case=case,
            stdout=_text(ending.stdout),
            stderr=_text(ending.stderr),
            exit_code=ending.exit_code,
            result=result,
            started_at=ending.started_at,
        )

    def _has_died(self) -> bool:
        if self.server:
            self.server.poll(0)
        return bool(self.server and self.server.ending.exit_code is not None and not self._own_processes())

    def _running(self) -> tuple[int, ...]:
        alive = {each.pid for each in self.monitors[0].tree.members() if command_line(each)}
        return tuple(each.launch for each in only(Launch, self.stage.events()) if each.pid in alive)

    def _settle(self) -> None:
        """Let the service finish what it does right after an answer."""
        monitor, deadline, asleep = self.monitors[-1], time.monotonic() + _SETTLING_S, 0
        while asleep < 2 and time.monotonic() < deadline:
            monitor.poll(_GLANCE_S)
            asleep = asleep + 1 if monitor.tree.is_asleep() else 0

    def _rest(self, idle_s: float, until: Callable[[], bool] = lambda: False) -> bool:
        """Wait for `until`, but no longer than the tree stays idle for `idle_s`. Says whether it came."""
        monitor = self.monitors[-1]
        idleness = Idleness(monitor.tree, tolerance=idle_s / 20)
        started_at = sampled_at = time.monotonic()
        pause, seen = _GLANCE_S, self.job.activity()
        while not until():
            wake_at, pause = time.monotonic() + pause, min(2 * pause, SAMPLE_S)
            while (now := time.monotonic()) < wake_at:
                monitor.poll(wake_at - now)
            if now - sampled_at >= SAMPLE_S:
                sampled_at, before, seen = now, seen, self.job.activity()
                is_over = idleness.sample(active=seen != before) >= idle_s and idleness.is_asleep
                if is_over or now - started_at > idle_s + BUSY_ORPHAN_GRACE_S:
                    return until()
                if idleness.is_asleep:
                    self.job.on_idle()
        return True

    def _finish(self, client: Monitor, case: Json) -> tuple[Ending, ServiceRun]:
        ending, first = client.ending, self.monitors[0]
        died = self.server.ending.exit_code if self.server and self._has_died() else None
        told_at, obeyed = time.monotonic(), False
        others = [self.server] if self.server else []
        if not ending.stopped:
            if teardown := self.subject.harness.teardown:
                others.append(self._tear_down(case, teardown))
            obeyed = self._stop(client) if self.server else True
        if obeyed:
            if ending.exit_code is None:
                # macOS refuses to signal a group of zombies.
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(client.harness, signal.SIGKILL)
            self._rest(ORPHAN_GRACE_S, until=lambda: not first.tree.members())
            ending.orphans = tuple(filter(None, map(command_line, first.tree.members())))
        first.poll(0)
        logged = bytearray().join(out for each in others for out in (each.ending.stdout, each.ending.stderr))
        whole = replace(ending, started_at=first.ending.started_at, stderr=logged + ending.stderr)
        return whole, ServiceRun(
            requests=tuple(self.requests), exit_code=died, told_at=told_at, obeyed=obeyed
        )

    def _tear_down(self, case: Json, command: tuple[str, ...]) -> Monitor:
        monitor = self._start(replace(self._job(case, command), stdin_open=False))
        monitor.await_exit()
        if monitor.ending.stopped:
            said = excerpt(self._output(monitor)) or "nothing"
            raise KitError(f"`teardown` {monitor.ending.stopped}, saying {said}; it has to end by itself")
        return monitor

    def _stop(self, client: Monitor) -> bool:
        """SIGTERM, as a container gets it: for the service, and not for its codex.

        If the command was a wrapper that does not pass the signal on, what it leaves behind is told in turn.
        """
        told: set[int] = set()

        def is_gone() -> bool:
            own = [each for each in self._own_processes() if not self._descends(each, client)]
            pids = {each.pid for each in own}
            for process in own:
                with suppress(psutil.Error):
                    if process.pid not in told and process.ppid() not in pids:
                        told.add(process.pid)
                        process.terminate()
            return not own

        return self._rest(self.subject.harness.stall_s, until=is_gone)

    def _descends(self, process: psutil.Process, monitor: Monitor) -> bool:
        with suppress(psutil.Error):
            return any(parent.pid == monitor.supervisor.pid for parent in process.parents())
        return False

    def _own_processes(self) -> list[psutil.Process]:
        """Those of the tree that are neither codex nor started by it."""
        marks = [str(each) for each in (self.stage.installation.script, self.subject.stand_in.real) if each]
        lines = {each: command_line(each) for each in self.monitors[0].tree.members()}
        codex = {each for each, line in lines.items() if any(mark in line for mark in marks)}
        for process in list(codex):
            with suppress(psutil.Error):
                codex.update(process.children(recursive=True))
        return [each for each, line in lines.items() if line and each not in codex]
