"""A stand-in for hand-written tests: script its turns, run your code, assert on what it received."""

import subprocess
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

from .faults import Fault
from .model.journal import Frame, Gap, Launch, Rejected, ServerStarted, TurnStarted, only
from .model.scenario import PLAIN, Plant, Scenario
from .stage.enclosure import enclosing_watch
from .stage.network import DEAD_END_PROXIES, can_isolate
from .stage.process import Job, run_job
from .stage.stand_in import ScriptedTurn, StandIn
from .stage.world import Stage
from .steps import Say, Step
from .suite.catalogue import find_scenario
from .suite.checker import choose_stand_in
from .transcripts.recording import read_recording


class ScriptedCodex:
    """What the `fake_codex` and `real_codex` fixtures give. Outside pytest, use it in a `with` block.

    Turns are played in the order in which they are scripted, and the last one repeats. With none scripted,
    every turn is an ordinary one.
    """

    def __init__(self, version: str | None = None, *, real: str | PathLike[str] | None = None) -> None:
        watch = None if version or real else enclosing_watch()
        self._stand_in: StandIn = choose_stand_in(watch.pack if watch else version, real)
        self._stage = Stage()
        if watch:
            watch.adopt(self._stage.installation)
        self._turns: list[ScriptedTurn] = []
        self._faults: list[Fault] = []
        self._saw_rejections = False
        #: The executable to hand to a harness.
        self.path = self._stage.codex
        #: The fake ACP agent, which plays the same script.
        self.acp_agent = self._stage.installation.acp_agent
        self.workspace = self._stage.workspace
        self.codex_home = self._stage.codex_home
        #: The environment of a process on the stage. The fixtures put it into `os.environ`.
        self.env = self._stage.env
        self._load()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stage.__exit__()

    def turn(self, *steps: Step | str) -> Self:
        """Script the next turn. A string is a message."""
        self._turns.append(ScriptedTurn([Say(step) if isinstance(step, str) else step for step in steps]))
        return self._load()

    def fault(self, *faults: Fault) -> Self:
        self._faults += faults
        return self._load()

    def plant(self, path: str, text: str) -> Self:
        """Write a file, relative to the workspace or under `${HOME}` or `${CODEX_HOME}`."""
        self._stage.plant([Plant(path, text)])
        return self

    def play(self, scenario: Scenario | str) -> Self:
        """Script the plants, turns and faults of a scenario; `agentconformance fake --list` names them."""
        act = (find_scenario(scenario) if isinstance(scenario, str) else scenario).act
        self._stage.plant(act.plants)
        self._turns += [ScriptedTurn(turn.steps) for turn in act.every_turn]
        return self.fault(*act.faults)

    def replay(self, recording: str | PathLike[str]) -> Self:
        """Play a recording instead of a script."""
        read_recording(Path(recording))
        self._stand_in = replace(self._stand_in, real=None, recording=Path(recording).absolute())
        return self._load()

    def run(self, *command: str | PathLike[str], timeout: float = 60) -> subprocess.CompletedProcess[str]:
        """Run a command in the workspace, on loopback only. Whatever it leaves running is ended."""
        words = [fspath(word) for word in command]
        self._load(isolated=can_isolate())
        env = self.env | ({} if can_isolate() else DEAD_END_PROXIES)
        job = Job(words, self.workspace, env, self._stage.root, can_isolate(), timeout, timeout)
        try:
            ending = run_job(job)
        finally:
            self._load()
        stdout, stderr = (bytes(out).decode(errors="replace") for out in (ending.stdout, ending.stderr))
        if ending.exit_code is None:
            raise subprocess.TimeoutExpired(words, timeout, stdout, stderr)
        return subprocess.CompletedProcess(words, ending.exit_code, stdout, stderr)

    @property
    def launches(self) -> list[Launch]:
        return only(Launch, self._stage.events())

    @property
    def turns(self) -> list[TurnStarted]:
        """Each turn's prompt, and the settings in effect for it."""
        return only(TurnStarted, self._stage.events())

    @property
    def prompts(self) -> list[str]:
        return [turn.prompt for turn in self.turns]

    @property
    def servers(self) -> list[ServerStarted]:
        return only(ServerStarted, self._stage.events())

    @property
    def rejections(self) -> list[Rejected]:
        """What codex refused. A test that does not look at these fails if there are any."""
        self._saw_rejections = True
        return only(Rejected, self._stage.events())

    def received(self, method: str | None = None) -> list[dict[str, Any]]:
        """The JSON messages that codex received, or those of one method."""
        frames = only(Frame, self._stage.events())
        return [f.data for f in frames if f.direction == "in" and f.data and method in (None, f.event)]

    def _unseen_problems(self) -> list[str]:
        gaps = [f"the stand-in cannot play this: {gap.message}" for gap in only(Gap, self._stage.events())]
        refusals: Sequence[Rejected] = () if self._saw_rejections else self.rejections
        return gaps + [f"codex refused the {each.what}: {each.message}" for each in refusals]

    def _load(self, isolated: bool = False) -> Self:
        turns = self._turns or [ScriptedTurn(PLAIN.act.steps)]
        fill = self._stage.fill
        self._stage.installation.load(self._stand_in, fill(turns), fill(self._faults), isolated=isolated)
        return self
