"""What comes late, and what comes more than once."""

from dataclasses import replace

from ..._base.vocabulary import APP_SERVER, EXEC
from ...faults import Drop, Exit, Fault, Insert, Wait
from ...model.scenario import Act, Scenario
from ...model.variation import Variation
from ...steps import CutStream, Pause, Say, Shell, Think
from .._shared.items import OF_THE_TURN, command_frames
from ..exit.failure import PARTIAL, REFUSAL
from ..exit.timeouts import LIMIT_S
from .changes import Change, doing, in_answer, in_order, in_turns, with_faults, with_offer

RECONNECTS = Variation(
    "after-two-reconnects",
    "The model's stream breaks off twice in a row, and codex gives a retry notice each time.",
    doing(CutStream(), CutStream()),
)
DELAYS = (
    Variation(
        "pause-after-a-message",
        "The model sends a message with no phase, and is silent for a second before it goes on.",
        doing(Say("Let me count them."), Pause(1.0)),
    ),
    Variation(
        "late-replies",
        "The replies to `initialize` and `thread/start` each take a while.",
        with_faults(
            *(Wait(f"reply:{method}", 0.3, before=True) for method in ("initialize", "thread/start"))
        ),
        (APP_SERVER,),
    ),
    Variation(
        "turn-starts-late",
        "`turn/started` comes a while after the reply to `turn/start`.",
        with_faults(Wait("turn", 0.4, before=True)),
        (APP_SERVER,),
    ),
)
NO_DELTAS = Variation(
    "answer-without-deltas",
    "The answer comes only whole, as from a provider that does not stream.",
    with_faults(Drop("item/agentMessage/delta", nth=0)),
    (APP_SERVER,),
)
REPEATED = Variation(
    "same-steps-again",
    "The model does all that it did once more, before it ends the turn.",
    in_turns(lambda steps: (*steps[:-1], *steps)),
)

#: So many signs of life, this many seconds apart, outlast the idle limit.
_BEATS, _BEAT_S = 7, LIMIT_S / 5


def _streaming_command() -> list[Fault]:
    starts, ends = command_frames(APP_SERVER, "item_90")
    params = OF_THE_TURN | {"itemId": "item_90", "delta": "ok\n"}
    beat = (
        Wait("terminal", _BEAT_S, before=True),
        Insert("terminal", ({"method": "item/commandExecution/outputDelta", "params": params},), before=True),
    )
    return [
        Insert("terminal", (*command_frames(APP_SERVER, "item_91"), starts), before=True),
        *(beat * _BEATS),
        Insert("terminal", (ends,), before=True),
    ]


SIGNS_OF_LIFE = (
    Variation(
        "only-reasoning",
        "After a command, the model only reasons for longer than the idle limit.",
        in_order(
            doing(Shell("11\n"), *((Pause(_BEAT_S), Think("One more page.")) * _BEATS)),
            with_offer({"approvals": "allow"}),
        ),
    ),
    Variation(
        "only-deltas",
        "The deltas of one message keep coming for longer than the idle limit.",
        in_order(
            in_answer(lambda said: replace(said, cuts=tuple(range(1, _BEATS)))),
            with_faults(Wait("item/agentMessage/delta", _BEAT_S, nth=0)),
        ),
        (APP_SERVER,),
    ),
    Variation(
        "only-command-output",
        "A second command keeps printing for longer than the idle limit.",
        with_faults(*_streaming_command()),
        (APP_SERVER,),
    ),
)


def _resuming(first: Act) -> Change:
    def change(scenario: Scenario) -> Scenario:
        act = replace(scenario.act, resumes=len(scenario.earlier))
        return replace(scenario, earlier=(*scenario.earlier, first), act=act)

    return change


AFTER_EARLY_DEATH = Variation(
    "resumed-after-early-death",
    "It resumes what a run handed back in which codex died before the first turn of its thread.",
    _resuming(Act(faults=(Exit("got:turn/start", -9),))),
    (APP_SERVER,),
)
AFTER_FAILURE = Variation(
    "resumed-after-failure",
    "It resumes what a run handed back whose turn failed.",
    _resuming(Act((PARTIAL, REFUSAL))),
    (EXEC,),
)
