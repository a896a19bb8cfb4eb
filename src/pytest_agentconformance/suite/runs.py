"""Runs of a harness: each scenario once, and only so many busy at a time."""

import fcntl
import hashlib
import pickle
import threading
from collections import defaultdict, deque
from collections.abc import Container
from pathlib import Path

from .._base.errors import KitError
from ..model.evidence import Evidence
from ..model.findings import NotExercised
from ..model.scenario import Scenario
from ..stage.abridging import Wanted
from ..stage.process import Abandoned
from ..stage.runner import run_scenario
from ..stage.subject import Subject
from .cores import Cores, cores
from .start_folder import look_at, reserved, start_folder, with_new_text

#: A joint scenario is named for its members, with this between them.
SEPARATOR = ","
#: Runs that wait on a timer or stall hold no core, and nor do the rules that wait for them. So many may wait.
_IDLE_RUNS = 48
#: In threads, the rules that share generated runs keep pace with each other, so only so many are kept.
_MOST_GENERATED = 64

_Key = tuple[str, bool, tuple[str, ...], str]
_Outcome = Evidence | KitError | NotExercised


class Runs:
    def __init__(self, workers: int | None, shared: Path | None, logged: Container[str] = ()) -> None:
        """`logged` names the scenarios in which a harness's logs are judged."""
        self._logged = logged
        # Every run waits for moments that are too short to give its core away, and two more fill those.
        busy = cores() + 2 if workers is None else max(workers, 1)
        #: How many threads can usefully ask at once. One worker means strictly one run after another.
        self.threads = 1 if workers is not None and busy == 1 else busy + _IDLE_RUNS
        self.cores = Cores(busy)
        self._shared = shared
        self._abandoned = threading.Event()
        self._done: dict[_Key, _Outcome] = {}
        self._generated: deque[_Key] = deque()
        self._locks: defaultdict[object, threading.Lock] = defaultdict(threading.Lock)
        self._guard = threading.Lock()

    def abandon(self) -> None:
        """End every run that is under way, and refuse more."""
        self._abandoned.set()

    def of(self, subject: Subject) -> list[Evidence]:
        """The shared runs of fixed scenarios that a harness has been through so far."""
        with self._guard:
            done = [(key, run) for key, run in self._done.items() if key not in self._generated]
        return [run for key, run in done if key[0] == subject.name and isinstance(run, Evidence)]

    def shared(self, subject: Subject, scenario: Scenario, *, generated: bool = False) -> Evidence:
        """The one run of a scenario that all of its rules judge."""
        key = (subject.name, subject.relays_prompt, subject.side_phrases, scenario.name)
        with self._guard:
            lock = self._locks[key]
        with lock:
            if (outcome := self._done.get(key)) is None:
                outcome = self._across_processes(key, subject, scenario)
                self._remember(key, outcome, generated)
        if isinstance(outcome, Exception):
            raise type(outcome)(*outcome.args)
        return outcome

    def _remember(self, key: _Key, outcome: _Outcome, generated: bool) -> None:
        with self._guard:
            self._done[key] = outcome
            if generated:
                self._generated.append(key)
            if self.threads > 1 and len(self._generated) > _MOST_GENERATED:
                del self._done[self._generated.popleft()]

    def fresh(self, subject: Subject, scenario: Scenario) -> Evidence:
        folder = start_folder(subject)
        if folder is None:
            return self._on_a_core(subject, scenario)
        is_logged = any(name in self._logged for name in scenario.name.split(SEPARATOR))
        with reserved(folder, alone=is_logged):
            before = look_at(folder) if is_logged else {}
            run = self._on_a_core(subject, scenario)
            return with_new_text(run, folder, before, Wanted(scenario.acts)) if is_logged else run

    def _on_a_core(self, subject: Subject, scenario: Scenario) -> Evidence:
        self.cores.acquire()
        holds_core = True

        def give_up_core() -> None:
            nonlocal holds_core
            if holds_core:
                holds_core = False
                self.cores.release()

        try:
            if self._abandoned.is_set():
                raise Abandoned
            return run_scenario(subject, scenario, on_idle=give_up_core, abandoned=self._abandoned)
        finally:
            give_up_core()

    def _across_processes(self, key: object, subject: Subject, scenario: Scenario) -> _Outcome:
        if self._shared is None:
            return self._outcome(subject, scenario)
        path = self._shared / hashlib.sha256(repr(key).encode()).hexdigest()
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                path.with_suffix(".part").write_bytes(pickle.dumps(self._outcome(subject, scenario)))
                path.with_suffix(".part").rename(path)
        outcome: _Outcome = pickle.loads(path.read_bytes())
        return outcome

    def _outcome(self, subject: Subject, scenario: Scenario) -> _Outcome:
        try:
            return self.fresh(subject, scenario)
        except (KitError, NotExercised) as error:
            return error
