"""What a judge raises. One that returns has passed."""

from collections.abc import Iterable

from .._base.vocabulary import Kind
from .declared import PolicyKey
from .journal import Frame, Launch


class Broken(AssertionError):
    """The harness broke the rule.

    `message` says which failure this is, in words that hold from run to run. What varies, such as the
    harness's own wording or a duration, goes in `detail`. Each of `frames` is shown, with its note if it has
    one. A launch may stand in a frame's place.

    A baseline keeps the `facts`: each thing that went wrong, by default just the message. A later run is
    known if it has no other fact. Baselines of format 1 kept a hash of the message instead, so a message
    that has been reworded since gives its old wording as `formerly`.

    `kind` overrides the rule's, and `policy` names the key whose lax value would excuse this breach.
    """

    def __init__(
        self,
        message: str,
        *frames: Frame | tuple[Frame | Launch, str],
        detail: str = "",
        facts: Iterable[str] = (),
        formerly: str | None = None,
        kind: Kind | None = None,
        policy: PolicyKey | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.detail = detail
        self.frames: list[tuple[Frame | Launch, str]] = [
            frame if isinstance(frame, tuple) else (frame, "") for frame in frames
        ]
        self.facts = tuple(facts) or (message,)
        self.formerly = formerly
        self.kind = None if kind is None else Kind(kind)
        self.policy = policy
        #: Further breaches in the same run.
        self.others: list[Broken] = []


class NotExercised(Exception):
    """The rule applies, but its situation never arose."""


class NotApplicable(Exception):
    """Nothing is at stake for this harness. The message says what would make the rule apply.

    `enable` is that one change of config or driver, as an instruction. Reports count the rules behind each.
    """

    def __init__(self, *args: object, enable: str = "") -> None:
        super().__init__(*args)
        self.enable = enable
