"""One replay for each recording of a harness, and its verdict."""

import difflib
import json
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ..._base.canaries import KEY
from ..._base.errors import KitError
from ..._base.files import read_text, shown, write_atomically
from ..._base.masker import Masker
from ..._base.secrets import looks_random
from ..._base.vocabulary import EXEC, Outcome, Status
from ...model.config import Config
from ...model.expectations import excerpt
from ...model.findings import Broken
from ...model.journal import Frame, Launch
from ...model.pack import find_pack
from ...model.scenario import Act, Scenario, Turn
from ...model.verdicts import ScenarioVerdict, Verdict
from ...stage.runner import run_scenario
from ...stage.stand_in import StandIn
from ...stage.subject import Subject, passed_env
from ...transcripts.conversation import Release
from ...transcripts.recording import Recording, read_recording
from ..options import Options
from .snapshot import as_text, canonical, snapshot_text

FAMILY = "recordings"
FIX = "if the change is meant, run again with --snapshot-update and commit the snapshot."
_SNAPSHOTS = "__snapshots__"
_DIFF_LINES = 80
_DIFF_WIDTH = 300
_TURN_METHODS = {"turn/start": ("threadId", "input"), "session/prompt": ("sessionId", "prompt")}


@dataclass(frozen=True)
class Replay:
    config: Config
    harness: str
    recording: Path
    #: Stands where a rule's id does: `recordings.NAME`.
    id: str
    #: The release that the run is about, as `codex` in a config names it.
    codex: str | None = None

    @property
    def snapshot(self) -> Path:
        return self.recording.parent / _SNAPSHOTS / self.harness / f"{self.recording.stem}.json"

    def observe(self) -> str:
        """Run the harness, and return the text for its snapshot. Raises Broken if it does not finish."""
        recording = read_recording(self.recording)
        if not any(launch.transport for launch in recording.launches):
            raise KitError(f"{shown(self.recording)}: holds no launch that runs turns; record it again")
        release = Release()
        release.named(recording.header.codex)
        harness = self.config.harness[self.harness]
        subject = Subject(
            self.harness, harness, self.config.root, StandIn(release.pack, recording=self.recording)
        )
        act = act_of(recording, harness.supports)
        run = run_scenario(subject, Scenario(self.id, "A replay of a recording.", act))
        said = subject.masker.text(excerpt(run.reason or run.stderr))
        if run.result_error:
            raise KitError(run.result_error)
        if not run.launches or run.outcome is Outcome.UNSUPPORTED:
            raise KitError(f"the harness never launched codex, so there is nothing to snapshot: {said}")
        if run.stopped:
            raise Broken(f"the harness {run.stopped}", detail=said)
        return snapshot_text(run, subject, recording)

    def difference(self, observed: str) -> str | None:
        """How a run departs from the snapshot's parsed value, in words and as a diff."""
        if not self.snapshot.exists():
            return f"there is no snapshot {shown(self.snapshot)} yet"
        kept = read_text(self.snapshot)
        # A file that is no JSON, as after a merge conflict, is shown as it is.
        with suppress(ValueError, RecursionError):
            parsed = self._masked(json.loads(kept))
            if as_text(canonical(parsed)) == as_text(canonical(json.loads(observed))):
                return None
            kept = as_text(parsed)
        lines = list(difflib.unified_diff(kept.split("\n"), observed.split("\n"), lineterm=""))[2:]
        diff = [
            line if len(line) <= _DIFF_WIDTH else line[:_DIFF_WIDTH] + "…" for line in lines[:_DIFF_LINES]
        ]
        more = [f"… and {len(lines) - _DIFF_LINES} more lines"] if len(lines) > _DIFF_LINES else []
        return "\n".join(
            [f"the harness departs from {shown(self.snapshot)} (- snapshot, + now)", *diff, *more]
        )

    def _masked(self, snapshot: Any) -> Any:
        """An older snapshot may hold a spelling or a piece of a secret that is masked today."""
        masker = Masker(passed_env(self.config.harness[self.harness]), looks_random)
        masker.add(KEY)
        return masker.value(snapshot)

    def verdict(self, *, update: bool = False) -> Verdict:
        """Compare with the snapshot, or with `update` write it, outside pytest."""
        status, message, fix = self._compare(update)
        message, _, diff = message.partition("\n")
        source = ["--config", shown(self.config.source)] if self.config.source else []
        recorded = self._recorded_release()
        scenario = ScenarioVerdict(
            name=self.recording.stem, status=status, message=message, diff=diff, notes=self._notes(recorded)
        )
        return Verdict(
            harness=self.harness,
            rule=self.id,
            codex=recorded,
            stand_in="fake",
            status=status,
            message=message,
            scenarios=(scenario,),
            fix=fix,
            again=shlex.join(
                ["agentconformance", "run", *source, "--harness", self.harness, "--rule", self.id]
            ),
        )

    def _compare(self, update: bool) -> tuple[Status, str, str]:
        try:
            observed = self.observe()
            difference = self.difference(observed)
            if difference and update:
                write_atomically(self.snapshot, observed)
                return Status.PASS, f"wrote {shown(self.snapshot)}", ""
        except KitError as error:
            return Status.ERROR, str(error), ""
        except Broken as broken:
            return Status.FAIL, " ".join(filter(None, [broken.message, broken.detail])), ""
        return (Status.FAIL, difference, FIX) if difference else (Status.PASS, "", "")

    def _recorded_release(self) -> str:
        try:
            return read_recording(self.recording).header.codex
        except KitError:
            return "unknown"

    def _notes(self, recorded: str) -> tuple[str, ...]:
        configured = find_pack(self.codex).version
        if recorded in (configured, "unknown"):
            return ()
        path = shown(self.recording)
        again = shlex.join(["agentconformance", "record", "--refresh", "--real-codex", configured, path])
        return (f"{path} is from codex {recorded}, not {configured}; make it anew with `{again}`",)


def find_replays(config: Config, options: Options) -> list[Replay]:
    """The replays of the chosen harnesses whose ids match the chosen rules."""
    replays = []
    for name, harness in config.harness.items():
        if harness.recordings is None or (options.harnesses and name not in options.harnesses):
            continue
        folder = config.root / harness.recordings
        paths = sorted(folder.rglob("*.jsonl"))
        if not paths:
            raise KitError(
                f"{config.source}: harness.{name}.recordings: {shown(folder)} "
                f"{'holds no .jsonl file' if folder.is_dir() else 'is not a folder'}; "
                "make a recording there with `agentconformance record`"
            )
        for path in paths:
            id = f"{FAMILY}.{path.relative_to(folder).with_suffix('').as_posix()}"
            if not options.rules or any(
                glob in (id, FAMILY) or fnmatchcase(id, glob) for glob in options.rules
            ):
                replays.append(Replay(config, name, path, id, options.codex or config.codex))
    return replays


def act_of(recording: Recording, supports: tuple[str, ...]) -> Act:
    """The case that makes a harness repeat it: the recorded prompts and choices, as far as it takes them."""
    prompts = [_as_case(prompt) for prompt in _prompts(recording)]
    offer: dict[str, Any] = {"approvals": _handler(recording)}
    for frame in reversed(recording.frames):
        if frame.direction == "in" and frame.event in ("thread/start", "thread/resume"):
            offer |= {key: frame.params[key] for key in ("model", "sandbox") if frame.params.get(key)}
    if len(prompts) > 1 and "turns" in supports:
        return Act(turns=tuple(Turn(case=prompt) for prompt in prompts), offer=offer)
    return Act(case=prompts[0] if prompts else {}, offer=offer)


def _as_case(prompt: str) -> dict[str, Any]:
    # A driver's command line may take the prompt, and no argument holds a NUL.
    text = prompt.replace("\0", "").strip()
    return {"prompt": text} if text else {}


def _prompts(recording: Recording) -> Iterator[str]:
    """The prompts of the first thread. Those of other threads are the harness's own, such as for a title."""
    requests = [f for f in recording.frames if f.direction == "in" and f.event in _TURN_METHODS]
    for request in requests:
        thread, blocks = _TURN_METHODS[request.event]
        if request.params.get(thread) == requests[0].params.get(thread):
            parts = request.params.get(blocks)
            texts = (
                (part.get("text") for part in parts if isinstance(part, dict)) if type(parts) is list else ()
            )
            yield "\n".join(text for text in texts if isinstance(text, str))
    if not requests:
        runs = [launch for launch in recording.launches if launch.transport is EXEC]
        yield from (_exec_prompt(launch, recording.frames) for launch in runs[:1])


def _exec_prompt(launch: Launch, frames: list[Frame]) -> str:
    stdin = "".join(
        frame.text for frame in frames if frame.launch == launch.launch and frame.direction == "in"
    )
    return stdin or "".join(word for word in launch.argv[-1:] if not word.startswith("-"))


def _handler(recording: Recording) -> str:
    """The approval handler that answers as the first recorded one did."""
    for frame in recording.frames:
        match frame.direction, frame.data.get("result"):
            case "in", {"decision": word} | {"action": word} | {"outcome": {"optionId": word}}:
                allowed = any(yes in str(word) for yes in ("accept", "approve", "allow"))
                return "allow" if allowed else "deny"
            case "in", {"permissions": granted}:
                return "allow" if granted else "deny"
    return "none"
