"""Runs a recording script against codex and collects frame templates."""

import re
import subprocess
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from .._base.errors import KitError
from ..model.journal import AnyEvent, Frame, Launch
from ..model.scenario import USER_CONFIG, Plant
from ..stage.network import loopback_only
from ..stage.stand_in import ScriptedTurn, StandIn
from ..stage.world import Stage
from ..steps import Step
from .client import TIMEOUT_S, Client, launched
from .cutter import CODEX

#: What codex writes to stderr about this machine, as against the conversation.
NOISE = re.compile(r"(\x1b\[\d+m)*\d{4}-\d\d-\d\dT|WARNING: proceeding|warning: .*bubblewrap")


@dataclass(frozen=True)
class Output:
    stdout: list[str]
    stderr: list[str]
    exit: int


class Recorder:
    def __init__(self, stage: Stage, stand_in: StandIn, cleanup: ExitStack) -> None:
        self.stage = stage
        self.pack = stand_in.pack
        #: By kind, such as `exec`, and then by name.
        self.templates: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        #: With a topic, the script's templates go in files of their own, such as `exec.TOPIC.json`.
        self.topic = ""
        self._stand_in = stand_in
        self._cleanup = cleanup
        self._mistakes: set[str] = set()
        self._earlier: tuple[AnyEvent, ...] = ()
        self.script({})

    def script(self, turns: Mapping[str, Sequence[Step]]) -> None:
        """Give later launches these turns. A prompt from `prompt_for` asks for one by its name."""
        scripted = [ScriptedTurn(steps, f"[{name}]") for name, steps in turns.items()]
        self._earlier = self.events()
        self.stage.install(self._stand_in, scripted)

    def forget(self) -> None:
        """Leave what has happened under the present turns out of the recording, as when it is too large."""
        self.stage.installation.start_act()

    def events(self) -> tuple[AnyEvent, ...]:
        """All that has been journalled under every script."""
        launches = sum(isinstance(event, Launch) for event in self._earlier)
        latest = (
            event.model_copy(update={"launch": event.launch + launches}) for event in self.stage.events()
        )
        return (*self._earlier, *map(self._labelled, latest))

    def _labelled(self, event: AnyEvent) -> AnyEvent:
        deliberate = isinstance(event, Frame) and event.text in self._mistakes
        return event.model_copy(update={"fault": "deliberate"}) if deliberate else event

    def configure(self, toml: str) -> None:
        """Add tables to the user's config."""
        self.stage.plant([Plant("${CODEX_HOME}/config.toml", f"{USER_CONFIG}\n{toml}")])

    def keep(self, kind: str, name: str, template: Any, **values: Any) -> None:
        """Keep a template, with a slot wherever it holds one of `values` or another thing of this run."""
        places = {"CWD": str(self.stage.workspace), "CODEX_HOME": str(self.stage.codex_home)}
        self.templates[kind][name] = CODEX.cut(template, places | values)

    def launch(self, *argv: str) -> subprocess.Popen[bytes]:
        command, stage = loopback_only([str(self.stage.codex), *argv]), self.stage
        # The journal has what app-server writes to stderr.
        process = launched(command, stage.env, stage.workspace, stderr="app-server" not in argv)
        return self._cleanup.enter_context(process)

    def connect(self, *options: str, initialize: bool = True) -> Client:
        client = Client(self.launch("app-server", *options), self._mistakes)
        if initialize:
            client.initialize()
        return client

    def run(self, *argv: str, stdin: str = "") -> Output:
        process = self.launch(*argv)
        try:
            streams = process.communicate(stdin.encode(), timeout=TIMEOUT_S)
        except subprocess.TimeoutExpired:
            raise KitError(f"`codex {' '.join(argv)}` did not end within {TIMEOUT_S} s") from None
        stdout, stderr = (stream.decode(errors="replace").split("\n")[:-1] for stream in streams)
        return Output(stdout, [line for line in stderr if not NOISE.match(line)], process.returncode)


RecordingScript = Callable[[Recorder], None]


@dataclass(frozen=True)
class ScriptRun:
    templates: Mapping[str, Mapping[str, Any]]
    events: tuple[AnyEvent, ...]
    #: The stage's folder, which is gone by now.
    stage: str


def record(script: RecordingScript, stand_in: StandIn) -> ScriptRun:
    with Stage() as stage:
        with ExitStack() as cleanup:
            recorder = Recorder(stage, stand_in, cleanup)
            script(recorder)
        files = {f"{kind}.{recorder.topic}".rstrip("."): it for kind, it in recorder.templates.items()}
        return ScriptRun(files, recorder.events(), str(stage.root))
