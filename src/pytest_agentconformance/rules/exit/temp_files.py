"""The files that a harness makes for one launch of `codex exec`. These judges see runs that others make."""

from pathlib import PurePath

from ..._base.vocabulary import EVERY_PROFILE, EXEC, Kind
from ...model.evidence import Evidence
from ...model.findings import Broken, NotApplicable
from ...model.journal import Launch
from ...model.rule import add_scenario, rule
from ...model.scenario import PLAIN
from ..stream.last_words import PANICS_AFTER_FLOOD
from ..trust.home import TWO_RUNS
from .cancelling import CANCELLED
from .death import BAD_CONFIG
from .failure import FAILS
from .structured import DRAFT_THEN_ANSWER
from .timeouts import SILENT_TURN

_FLAGS = ("-o", "--output-last-message", "--output-schema")


def _named_files(launch: Launch) -> dict[PurePath, str]:
    """Each file with the flag that names it."""
    words = [part for word in launch.argv for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    return {PurePath(words[at + 1]): flag for at, flag in enumerate(words[:-1]) if flag in _FLAGS}


def _answer_files(launch: Launch) -> list[PurePath]:
    return [path for path, flag in _named_files(launch).items() if flag != "--output-schema"]


def _is_temporary(path: PurePath, run: Evidence) -> bool:
    """A folder with logs or with folders of its own is a record of the run, which is kept on purpose."""
    tmp = PurePath(run.places["STAGE"], "tmp")
    if path.parent.parent != tmp:
        return path.parent == tmp
    beside = [each for file in run.files if path.parent in (each := PurePath(file.path)).parents]
    return not any(each.parent != path.parent or each.suffix in (".log", ".jsonl") for each in beside)


@rule(
    "exit.temp-files",
    should=EVERY_PROFILE,
    scenario=(PLAIN, DRAFT_THEN_ANSWER, FAILS, PANICS_AFTER_FLOOD, BAD_CONFIG, CANCELLED, SILENT_TURN),
    transports=(EXEC,),
    kind=Kind.HARDENING,
    edition=2,
)
def temp_files(run: Evidence) -> None:
    """A temporary file for codex's last message or output schema is the run's own, and is removed at its end.

    One more stays after each run, with the model's answer in it, until the disk is full.

    Fix: give the file a random name, and remove it in a `finally` that covers the launch, the timeout and the
    cancel. If it is the driver that makes the file, remove it there.
    """
    named = [
        (path, flag, launch)
        for launch in run.launches
        for path, flag in _named_files(launch).items()
        if _is_temporary(path, run)
    ]
    if not named:
        raise NotApplicable("the harness names no temporary file to codex")
    if run.stopped or run.service:
        raise NotApplicable("the harness was not seen to its end")
    there = {PurePath(file.path) for file in run.files}
    if left := [(flag, launch) for path, flag, launch in named if path in there]:
        facts = sorted({f"the temporary file of `{flag}` is left behind" for flag, _ in left})
        raise Broken(facts[0], (left[0][1], "names the file"), facts=facts)


def name_is_the_run_s_own(run: Evidence) -> None:
    """The temp folder is shared, so of two runs at once one reads the other's answer, or removes it."""
    earlier, later = (
        {
            path: launch
            for launch in act.launches
            for path in _answer_files(launch)
            if _is_temporary(path, run)
        }
        for act in (*run.earlier, run)
    )
    if not later:
        raise NotApplicable("the harness names no temporary file for the last message")
    for path in earlier.keys() & later.keys():
        raise Broken("each run has the same temporary file for its last message", (later[path], "names it"))


add_scenario("exit.temp-files", TWO_RUNS, judge=name_is_the_run_s_own, edition=2)
