"""What comes late, and what comes more than once."""

from ..._base.vocabulary import APP_SERVER
from ...faults import Wait
from ...model.variation import Variation
from ...steps import CutStream, Pause, Say
from .changes import doing, in_turns, with_faults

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
)
REPEATED = Variation(
    "same-steps-again",
    "The model does all that it did once more, before it ends the turn.",
    in_turns(lambda steps: (*steps[:-1], *steps)),
)
