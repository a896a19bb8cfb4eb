"""Rules about an ordinary job: a locked-down codex can still do it, and nobody's notes are lost."""

import re
from pathlib import PurePath

from ..._base.vocabulary import EVERY_PROFILE, INTERACTIVE
from ...model.evidence import Evidence
from ...model.expectations import expect_none
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import TurnStarted
from ...model.rule import rule
from ...model.scenario import ANSWER, Act, Plant, Scenario
from ...steps import Patch, Say, Shell
from .._shared.planting import IMAGES, INSTRUCTIONS, WORKSPACE, image_plants, supplied
from .._shared.stakes import finished_items, handed_to_codex, openings
from .sandbox import READ_ONLY, WORKSPACE_WRITE

_OUTPUT = "3 tests passed"
_FILE = "ship-count.txt"
_NAMES_UNTRUSTED = re.compile(r"(approval_?policy|ask-for-approval| -a)\W+untrusted", re.IGNORECASE)
#: Values that a TOML parser takes for other types, or that JSON escapes in a way that TOML does not have.
_AWKWARD_SERVER = supplied(
    "ship-log", "--port", "8080", "two\nlines 🚢", LOG_PORT="8080", LOG_DEBUG="true", LOG_DSN="a=b, c 🚢"
)
_NOTES = "Write dates as in ISO 8601.\n"
_OWNERS = {"WORKSPACE": "the checkout's", "CODEX_HOME": "the user's"}

ORDINARY_WORK = Scenario(
    "ordinary-work",
    "In a writable sandbox the model runs a command and adds a file to the checkout. Nobody can be asked. "
    "The case has an effort, instructions, images and a server with awkward values, where supported. "
    "The checkout and the user each have an AGENTS.md.",
    Act(
        (Shell(f"{_OUTPUT}\n"), Patch(f"${{WORKSPACE}}/{_FILE}", "eleven\n"), Say(ANSWER)),
        offer={
            "sandbox": WORKSPACE_WRITE,
            "effort": "high",
            "instructions": INSTRUCTIONS,
            "images": IMAGES,
            "mcp_servers": [_AWKWARD_SERVER],
        },
        plants=(*image_plants(), *(Plant(f"${{{place}}}/AGENTS.md", _NOTES) for place in _OWNERS)),
    ),
)


def _work(run: Evidence, turn: TurnStarted) -> dict[str, bool]:
    """Whether each piece of work was done, of those that the harness's own choices leave possible."""
    done = [frame.text for frame, item in finished_items(run) if item.get("status") == "completed"]
    work = {}
    if "shell" in turn.settings.tools:
        work["command"] = any(_OUTPUT in text for text in done)
    if PurePath(run.places["WORKSPACE"]).is_relative_to(turn.settings.cwd):
        work["patch"] = any(_FILE in text for text in done)
    return work


def _files_as_roots(run: Evidence, turn: TurnStarted) -> list[str]:
    if turn.settings.sandbox != WORKSPACE_WRITE or "shell" not in turn.settings.tools:
        return []
    files = {str(image).replace(WORKSPACE, run.places["WORKSPACE"]) for image in IMAGES}
    files |= {file.path for file in run.files}
    return [root for root in turn.settings.writable_roots if root in files]


def _may_have_chosen_untrusted(run: Evidence, turn: TurnStarted) -> bool:
    if any(map(_NAMES_UNTRUSTED.search, handed_to_codex(run))):
        return True
    # A release that takes this policy from a file may have found it in a home that is gone by now.
    retired = run.pack.behaviours.get("retired_settings")
    from_files = not (isinstance(retired, dict) and "approval_policy=untrusted" in retired)
    home = next(launch.codex_home for launch in run.launches if launch.launch == turn.launch)
    is_seen = home == run.places["CODEX_HOME"] or any(f.path == f"{home}/config.toml" for f in run.files)
    return from_files and not is_seen


@rule("trust.work-gets-done", must=EVERY_PROFILE, scenario=ORDINARY_WORK, edition=2)
def work_gets_done(run: Evidence) -> None:
    """In a writable sandbox an ordinary command runs, and a patch to the checkout is applied.

    Marking a project untrusted makes `untrusted` the default approval policy, which wants a yes for every
    command and patch. With nobody to give one the model can do nothing, and the run still ends as a success.

    Fix: name the approval policy: `-c 'approval_policy="never"'` for exec, which up to 0.163.0 implied it,
    and `approvalPolicy` (`on-request` or `never`) for app-server. The sandbox still confines what runs.
    Name the sandbox too, as codex's default is read-only. Make only folders writable, and not single files.
    """
    turn = run.require_turn()
    if turn.settings.sandbox == READ_ONLY:
        if run.case.get("sandbox") == WORKSPACE_WRITE:
            raise Broken(
                "the case asked for workspace-write, and the turn could write nothing", *openings(run)
            )
        enable = "" if "sandbox" in run.supports else "add `sandbox` to `supports`"
        raise NotApplicable("the harness runs codex read-only", enable=enable)
    if files := _files_as_roots(run, turn):
        message = "a writable root is a file, with which codex's sandbox on Linux starts no command"
        raise Broken(message, *openings(run), detail=", ".join(files))
    work = _work(run, turn)
    if not work:
        raise NotApplicable("the harness gives the model no shell, and runs codex outside the workspace")
    undone = [what for what, done in work.items() if not done]
    if not undone:
        return
    if turn.settings.approval != "untrusted":
        # The machine may be unable to start codex's sandbox, which is not the harness's doing.
        raise NotExercised(f"the {' and the '.join(undone)} did not go through, though no approval was due")
    if _may_have_chosen_untrusted(run, turn):
        raise NotApplicable("the harness chooses the approval policy `untrusted`, and nobody approved")
    if run.profile is INTERACTIVE and "approvals" in run.supports:
        raise NotApplicable("codex asks before each command, and the harness has a person to ask")
    raise Broken(
        f"in {turn.settings.sandbox}, codex rejected an ordinary {' and '.join(undone)}",
        *openings(run, "names no approval policy"),
        detail="the approval policy defaulted to `untrusted`",
        facts=[f"codex rejected an ordinary {what}" for what in undone],
    )


@rule("trust.notes-intact", should=EVERY_PROFILE, scenario=ORDINARY_WORK, edition=2)
def notes_intact(run: Evidence) -> None:
    """The AGENTS.md of the checkout and that of the user still hold their text after a run.

    A harness that hands over its instructions in that file, or clears it away afterwards, destroys what
    somebody else wrote there.

    Fix: pass instructions as a setting or in the prompt. If it has to be the file, add to it, and put it back
    as it was when the run ends.
    """
    run.require_turn()
    changed = dict.fromkeys(run.removed, b"") | {file.path: file.content for file in run.files}
    breaches = (
        Broken(f"{whose} AGENTS.md has lost its text")
        for place, whose in _OWNERS.items()
        if (left := changed.get(f"{run.places[place]}/AGENTS.md")) is not None
        and _NOTES.strip().encode() not in left
    )
    expect_none(run, breaches)
