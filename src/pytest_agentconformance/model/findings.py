"""What a judge raises. One that returns has passed."""

from .journal import Frame


class Broken(AssertionError):
    """The harness broke the rule.

    A baseline fingerprints `message`, so it says which failure this is in words that hold from run to run.
    What varies, such as the harness's own wording or a duration, goes in `detail`. Each of `frames` is shown,
    with its note if it has one.
    """

    def __init__(self, message: str, *frames: Frame | tuple[Frame, str], detail: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.detail = detail
        self.frames = [frame if isinstance(frame, tuple) else (frame, "") for frame in frames]


class NotExercised(Exception):
    """The rule applies, but its situation never arose."""


class NotApplicable(Exception):
    """Nothing is at stake for this harness. The message says what would make the rule apply."""
