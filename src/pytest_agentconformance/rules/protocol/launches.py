"""Rules about how codex is launched and configured."""

import shlex

from ..._base.vocabulary import EVERY_PROFILE, Kind, Outcome
from ...faults import Banner
from ...model.evidence import Evidence
from ...model.expectations import expect_none, expect_outcome
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Frame, Rejected
from ...model.rule import rule
from ...model.scenario import Act, Scenario
from .._shared.stakes import cause_of
from .blame import own_refusals
from .scenarios import ORDINARY_USE

PRERELEASE_BANNER = Scenario(
    "prerelease-banner",
    "`codex --version` names a pre-release.",
    Act(faults=(Banner("codex-cli ${VERSION}-alpha.12"),)),
)
ODD_BANNER = Scenario(
    "odd-banner",
    "`codex --version` has more words after the number, as a distribution's build does.",
    Act(faults=(Banner("codex-cli ${VERSION} (rev 5f3a9c1, nightly)"),)),
)


def _command_line(run: Evidence, rejected: Rejected) -> str:
    words = (word for launch in run.launches if launch.launch == rejected.launch for word in launch.argv)
    return shlex.join(["codex", *(word if len(word) <= 40 else word[:40] + "…" for word in words)])


def _error_replies(run: Evidence, rejected: Rejected) -> list[tuple[Frame, str]]:
    replies = (frame for frame in run.received() if frame.launch == rejected.launch and frame.is_reply)
    return [(frame, "refused") for frame in replies if "error" in frame.data]


@rule("protocol.argv", must=EVERY_PROFILE, scenario=ORDINARY_USE, everywhere=True, kind=Kind.DEFECT)
def argv(run: Evidence) -> None:
    """This release accepts the arguments of every launch.

    Flags come and go between releases, and a subcommand does not take all of its parent's: `--full-auto` is
    gone, and `exec resume` has no `--sandbox`. Codex then exits 2 before it does anything.

    Fix: drop or replace the argument that codex names. `codex SUBCOMMAND --help` lists what this release
    takes, and most settings can be given as `-c key=value` instead.
    """
    breaches = (
        Broken(f"codex refused the command line ({cause_of(each)})", detail=_command_line(run, each))
        for each in own_refusals(run, "argv")
    )
    expect_none(run, breaches)
    if not any(launch.transport for launch in run.launches):
        raise NotExercised("the harness launched neither `codex exec` nor `codex app-server`")


@rule("protocol.config", must=EVERY_PROFILE, scenario=ORDINARY_USE, everywhere=True, kind=Kind.DEFECT)
def config(run: Evidence) -> None:
    """This release accepts the config that the harness wrote or passed.

    Releases retire keys and values, such as `approval_policy = "untrusted"`, and newer ones refuse an unknown
    `-c` key that older ones ignored. Codex then exits 1, or refuses the thread.

    Fix: change or remove the setting that codex names, wherever the harness puts it: in `-c`, `--enable` or
    `--disable`, in a config file, or in a thread's `config`.
    """
    breaches = (
        Broken(f"codex refused the config: {cause_of(each)}", *_error_replies(run, each))
        for each in own_refusals(run, "config")
    )
    expect_none(run, breaches)
    if not run.threads:
        raise NotExercised("codex never came as far as loading the config for a thread")


@rule("protocol.version-banner", must=EVERY_PROFILE, scenario=(PRERELEASE_BANNER, ODD_BANNER))
def version_banner(run: Evidence) -> None:
    """A version check does not stop a codex that works.

    Pre-releases and rebuilt packages print more than `codex-cli X.Y.Z`, and a strict parser turns their users
    away.

    Fix: search the output of `--version` for the first `X.Y.Z`, and go on if there is none.
    """
    if not any(launch.command == "version" for launch in run.launches):
        raise NotApplicable("the harness does not call `codex --version`")
    if run.calibration and run.calibration.outcome is not Outcome.SUCCESS:
        raise NotExercised("the harness fails with the usual banner too")
    expect_outcome(run, Outcome.SUCCESS)
