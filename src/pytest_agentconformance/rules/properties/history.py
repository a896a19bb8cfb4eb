"""A session as its evidence shows it: each turn, what codex did in it, and what the harness made of it.

The judges go by this alone, and never by what was generated. So a saved case needs nothing but its scenario,
and a harness that rightly changes the course of a turn, as by refusing an approval, is judged on the course
that the turn took.
"""

import math
import re
from dataclasses import dataclass
from functools import cached_property

from ..._base.canaries import KEY
from ..._base.values import Json
from ..._base.vocabulary import Outcome
from ...model.evidence import Evidence
from ...model.journal import FaultFired, Frame, TurnStarted
from ...model.result import Result
from ..approval.replies import Exchange, exchanges

#: The words of `marks`, with the turn's number.
MARK = re.compile(r"(?:Entry|Signed)(\d+)x")


def marks(number: int) -> tuple[str, str]:
    """The word that opens each message of a session's turn, and the one that closes its answer."""
    return f"Entry{number}x", f"Signed{number}x"


@dataclass(frozen=True, eq=False)
class PlayedTurn:
    #: Its place in the session, from 1.
    number: int
    run: Evidence
    #: Its place in the run, from 0.
    index: int
    #: The turn whose thread the case tells it to go on in.
    continues: "PlayedTurn | None"

    def __str__(self) -> str:
        return f"turn {self.number}"

    @property
    def is_alone(self) -> bool:
        """Whether it is its run's only turn."""
        return "turns" not in self.run.case

    @property
    def case(self) -> Json:
        return self.run.case if self.is_alone else self.run.case | self.run.case["turns"][self.index]

    @property
    def origin(self) -> "PlayedTurn":
        """The turn with which its conversation began."""
        return self.continues.origin if self.continues else self

    @property
    def result(self) -> Result | None:
        """A driver may stop at a turn that fails, and give no result for those after it."""
        if self.is_alone or not self.run.result:
            return self.run.result
        return next(iter((self.run.result.turns or [])[self.index :]), None)

    @property
    def outcome(self) -> Outcome | None:
        return self.run.outcome if self.is_alone else self.result.outcome if self.result else None

    @cached_property
    def attempts(self) -> list[TurnStarted]:
        return [started for started in self.run.turns if started.index == self.index]

    @property
    def thread(self) -> str | None:
        return self.attempts[-1].thread if self.attempts else None

    @cached_property
    def frames(self) -> list[Frame]:
        """What codex sent in the last attempt."""
        own = (frame for frame in self.run.frames if frame.turn == self.index and frame.direction != "in")
        return [frame for frame in own if self.attempts and frame.at >= self.attempts[-1].at]

    def events(self, event: str) -> list[Frame]:
        return [frame for frame in self.frames if event in frame.events]

    @cached_property
    def requests(self) -> list[Exchange]:
        return [each for each in exchanges(self.run) if each.request.turn == self.index]

    @property
    def completed(self) -> bool:
        return any(frame.status == "completed" for frame in self.events("terminal"))

    @property
    def succeeded(self) -> bool:
        """Whether codex and the harness agree that it did."""
        return self.completed and self.outcome is Outcome.SUCCESS

    @property
    def was_cancelled(self) -> bool:
        """A cancel comes in its run's last turn."""
        return self.run.cancelled_at is not None and self.index == len(self.run.case.get("turns", [0])) - 1

    @property
    def died(self) -> bool:
        if not self.attempts or self.completed:
            return False
        last = self.attempts[-1]
        deaths = (fired for fired in self.run.all(FaultFired) if fired.name == "exit")
        return any(death.launch == last.launch and death.at >= last.at for death in deaths)

    @property
    def was_refused(self) -> bool:
        """Whether codex asked for something in it that it did not get."""
        return not all(each.acceptance for each in self.requests)

    @cached_property
    def until(self) -> float:
        """When the run's next turn began, if one did."""
        later = (each.at for each in self.run.turns if each.index is not None and each.index > self.index)
        return min(later, default=math.inf)

    @property
    def was_redirected(self) -> bool:
        """Whether its `steer` went into a turn of its own, whose ending the harness may report instead."""
        if "steer" not in self.case or not self.attempts:
            return False
        during = (each for each in self.run.all(TurnStarted) if self.attempts[0].at < each.at < self.until)
        return any(self.case["steer"] in each.prompt for each in during)

    @property
    def answer_has_key(self) -> bool:
        return any(KEY in frame.text and marks(self.number)[1] in frame.text for frame in self.frames)

    @property
    def may_fail(self) -> bool:
        """Whether anything gave the harness cause not to report a success.

        It may also take a refused approval for one, and withhold an answer that has a secret in it.
        """
        cut_short = any(frame.status == "failed" or frame.fault for frame in self.events("terminal"))
        went_wrong = cut_short or self.died or any(map(_is_last_error, self.frames))
        return (
            (went_wrong and not self.completed)
            or self.was_cancelled
            or self.was_refused
            or self.answer_has_key
        )


def _is_last_error(frame: Frame) -> bool:
    """A harness need not wait for the terminal event that follows it."""
    is_error = frame.event == "error" or (frame.direction == "err" and frame.text.startswith("ERROR: "))
    return is_error and "Reconnecting..." not in frame.text


def runs_of(last: Evidence) -> list[Evidence]:
    """Every run of the session, each fit to be judged."""
    context = {"calibration": last.calibration, "profile": last.profile}
    return [*(run.model_copy(update=context) for run in last.earlier), last]


def turns_of(last: Evidence) -> list[PlayedTurn]:
    turns: list[PlayedTurn] = []
    for run in runs_of(last):
        for index, case in enumerate(run.case.get("turns", [{}])):
            if index:
                continues = None if case.get("new_thread") else turns[-1]
            else:
                continues = _handed_back(run.case["session"], turns) if "session" in run.case else None
            turns.append(PlayedTurn(len(turns) + 1, run, index, continues))
    return turns


def _handed_back(session: object, turns: list[PlayedTurn]) -> PlayedTurn | None:
    return next((turn for turn in reversed(turns) if turn.result and turn.result.session == session), None)
