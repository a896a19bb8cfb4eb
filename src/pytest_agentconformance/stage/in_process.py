"""A harness that is a function of this process, in place of a command."""

import asyncio
import inspect
import json
import os
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from .._base.values import Json
from .process import Ending, Job

_POLL_S = 0.01


@dataclass(frozen=True)
class Function:
    #: Takes a case, and gives a result or a coroutine of one.
    drive: Callable[[Json], object]
    #: Is called from another thread than `drive`, where a command would get SIGINT.
    cancel: Callable[[], object] | None = None

    def run(self, job: Job) -> Ending:
        """For its length the process has the job's environment and folder, so only one can run at a time.

        A call that stalls cannot be ended. It is left to its thread, and its codex exits with the stage.
        """
        case = json.loads(Path(job.env["AGENTCONFORMANCE_CASE"]).read_text())
        result_path = Path(case["result_path"])
        returned: list[object] = []
        thread = threading.Thread(target=lambda: returned.append(self._call(case)), daemon=True)
        ending = Ending(started_at=time.monotonic())
        with patch.dict(os.environ, job.env, clear=True), chdir(job.cwd):
            thread.start()
            ending.stopped = self._watch(thread, job, ending)
        ending.ended_at = time.monotonic()
        if ending.stopped:
            return ending
        if isinstance(raised := returned[0], BaseException):
            ending.stderr += "".join(traceback.format_exception(raised)).encode(errors="replace")
            ending.exit_code = 1
        else:
            result_path.write_text(json.dumps(returned[0], default=str))
            ending.exit_code = 0
        return ending

    def _call(self, case: Json) -> object:
        try:
            result = self.drive(case)
            return asyncio.run(result) if inspect.iscoroutine(result) else result
        except BaseException as error:  # Whatever would end a process is a failure of this run.
            return error

    def _watch(self, thread: threading.Thread, job: Job, ending: Ending) -> str | None:
        """Wait for the call's end, or say why it is given up."""
        activity, active_at = job.activity(), time.monotonic()
        while True:
            thread.join(_POLL_S)
            if not thread.is_alive():
                return None
            now = time.monotonic()
            if self.cancel and not ending.cancelled_at and job.cancel_flag and job.cancel_flag.exists():
                ending.cancelled_at = active_at = now
                self.cancel()
            if activity != (activity := job.activity()):
                active_at = now
            if now - active_at > job.stall_s:
                return "stalled: for `stall_s`, it neither returned nor talked to codex"
            if now - ending.started_at > job.timeout_s:
                return "was still running when `timeout_s` ran out"
