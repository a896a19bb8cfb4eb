"""The team's recordings as evidence for the gate."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from ..._base.files import shown
from ...model.config import Config
from ...model.evidence import Evidence
from ...model.pack import Pack
from ...model.scenario import Scenario
from ...stage.stand_in import StandIn
from ...steps import Hang
from ...suite.options import Options
from ...suite.regression.replays import act_of, find_replays
from ...transcripts.recording import Recording, read_recording
from ..effects import differences, refusals
from ..findings import Effect, Finding
from ..summary import with_timelines
from ..used import changes_in_conversation
from .resend import Resend, resend_of

FIX = "change the harness and record again. If it can do without that, name it in `unused`."


@dataclass(frozen=True)
class Recorded:
    #: `recordings.NAME`
    id: str
    file: str
    recording: Recording
    resend: Resend

    def with_harness(self, supports: tuple[str, ...]) -> Scenario:
        """The harness as it is today, given the recorded prompts, with the model as it was recorded."""
        output, act = self.resend.output, act_of(self.recording, supports)
        own = [
            steps
            for steps, thread in zip(output.turns, output.threads, strict=True)
            if thread == output.threads[0]
        ]
        # Nobody is there to interrupt a turn.
        played = [tuple(step for step in steps if not isinstance(step, Hang)) for steps in own]
        turns = tuple(replace(turn, steps=steps) for turn, steps in zip(act.turns, played, strict=False))
        act = replace(act, steps=played[0] if played else act.steps, turns=turns, plants=tuple(output.plants))
        return Scenario(self.id, "The harness, on the prompts and the model output of a recording.", act)

    def compared(
        self, old: StandIn, new: StandIn, unused: Collection[str]
    ) -> tuple[list[Finding], list[str]]:
        """What the new release does not take of all that the harness sent, and what could not be tried."""
        refused = dict(self._against_schema(old.pack, new.pack, unused))
        findings = [self._finding(text) for text in refused]
        untried = [f"it lacks {lack}" for lack in self.resend.lacks]
        if old.real and new.real and old != new:
            was, now = self.resend.run(old), self.resend.run(new)
            untried += self._untried(was)
            lost = _losses(was, now, unused)
            lost = lost and lost & _losses(self.resend.run(old), self.resend.run(new), unused)
            findings += [
                self._finding(text)
                for text in sorted(lost)
                if not any(f" {name}:" in text for name in refused.values())
            ]
            findings = [with_timelines(finding, was, now) for finding in findings]
        return findings, [f"{self.file}: {text}" for text in untried]

    def _finding(self, text: str) -> Finding:
        message = f"in {self.file}, {text}"
        return Finding(effect=Effect.BREAKS, rule=None, scenarios=(self.id,), message=message, fix=FIX)

    def _untried(self, was: Evidence) -> Iterator[str]:
        """A stage lacks the team's files, threads and login, so some requests fail on any release."""
        for method in sorted(refusals(was.frames).keys() - refusals(self.recording.frames)):
            yield f"the old release refuses {method} too"
        if was.exit_code != 0 or len(was.turns) < len(self.resend.output.turns):
            yield "not all of its turns run on the old release"

    def _against_schema(self, old: Pack, new: Pack, unused: Collection[str]) -> Iterator[tuple[str, str]]:
        """Each message with the name that it is about."""
        # A harness that was refused already has shown that it can do without.
        dismissed = {*unused, *refusals(self.recording.frames)}
        for change in changes_in_conversation(self.recording.launches, self.recording.frames, old, new):
            names = {change.subject, change.subject.split()[0], change.subject.split()[-1].rpartition(".")[2]}
            if change.is_refused and names.isdisjoint(dismissed):
                yield f"the harness sent {change.subject}, which {change.text}", change.subject


def _losses(was: Evidence, now: Evidence, unused: Collection[str]) -> set[str]:
    lost = {each.text for each in differences(was, now, unused) if each.lost}
    is_stuck = was.exit_code == 0 and now.stopped
    return lost | {"codex no longer answers all that the harness sent"} if is_stuck else lost


def recordings_of(config: Config, harness: str) -> list[Recorded]:
    found = []
    for replay in find_replays(config, Options(harnesses=[harness])):
        recording = read_recording(replay.recording)
        found.append(Recorded(replay.id, shown(replay.recording), recording, resend_of(recording, replay.id)))
    return found
