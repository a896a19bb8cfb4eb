"""How codex words a refusal to start on stderr, and what stands around it."""

from collections.abc import Callable
from dataclasses import replace

from ..._base.vocabulary import EXEC
from ...faults import Stderr
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken
from ...model.scenario import Act
from ...model.variation import Variation
from .._shared.endings import holds
from ..exit.failure import NOISE
from .changes import Change, in_acts

_STEM = "/srv/Hafenstra"
_FOLDER = f"{_STEM}ße/港🚢"
#: What codex writes to stderr in healthy runs too.
_LOG_LINE = (
    "2030-01-02T03:04:05.678901Z ERROR codex_core::rollout::list: "
    "state db missing rollout path for thread 019a0000-0000-7000-8000-00000000beef\n"
)
_PATH_WARNING = "WARNING: proceeding, even though we could not update PATH: Permission denied (os error 13)\n"
_STDIN_NOTICE = "Reading prompt from stdin...\n"


def _rewording(change: Callable[[Stderr], Stderr]) -> Change:
    def changed(act: Act) -> Act:
        return replace(act, faults=tuple(change(f) if isinstance(f, Stderr) else f for f in act.faults))

    return in_acts(changed)


def _with_folder(said: Stderr) -> Stderr:
    return replace(said, writes=(said.writes[0].replace("\n", f" in {_FOLDER}\n"),), split=True)


def _between(ahead: str = "", behind: str = "") -> Change:
    return _rewording(lambda said: replace(said, writes=tuple(filter(None, (ahead, *said.writes, behind)))))


COMPLAINTS = (
    Variation(
        "reason-split-in-characters",
        "The reason names a folder that is not all ASCII, and its characters are split across writes.",
        _rewording(_with_folder),
    ),
    Variation(
        "reason-before-usage",
        "As after any bad argument, the usage and a hint follow the reason.",
        _between(behind="\nUsage: codex [OPTIONS]\n\nFor more information, try '--help'.\n"),
    ),
    Variation(
        "reason-after-a-log-line",
        "A harmless line of codex's log, marked ERROR, comes ahead of the reason.",
        _between(_LOG_LINE),
    ),
    Variation(
        "reason-after-path-warning",
        "Codex first warns that it could not update `PATH`.",
        _between(_PATH_WARNING),
    ),
    Variation(
        "reason-after-stdin-notice",
        "Codex first says that it reads the prompt from stdin.",
        _between(_STDIN_NOTICE),
        (EXEC,),
    ),
    # Applied last, so that it does not push the other lines out of the end of stderr that a harness keeps.
    Variation(
        "reason-after-warnings",
        "12 KiB of warnings come ahead of the reason.",
        _between(NOISE * 200),
    ),
)


def expect_folder_intact(run: Evidence) -> None:
    """Where the harness shows bytes as escapes, nothing is lost."""
    told = run.reason or ""
    if _STEM in told and not holds(told, _FOLDER) and f"{_STEM}\\x" not in told.replace("\\\\", "\\"):
        raise Broken(
            "characters of codex's reason are garbled", detail=excerpt(told[told.index(_STEM) :][:40])
        )
