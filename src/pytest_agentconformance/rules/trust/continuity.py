"""The rule that what a harness sets of its own accord holds for a session's later turns too."""

from collections.abc import Iterator
from itertools import pairwise

from ..._base.vocabulary import EVERY_PROFILE
from ...model.evidence import Evidence
from ...model.expectations import expect_none
from ...model.findings import Broken, NotApplicable
from ...model.journal import TurnStarted
from ...model.rule import rule
from .._shared.endings import holds
from .._shared.stakes import expect_config_accepted
from ..cost.counting import SPENDS_ON_RESUME, SPENDS_TWICE
from ..protocol.blame import own_refusals
from ..protocol.scenarios import EVERY_OPTION_RESUMED
from .changes import CHANGED_ON_RESUME, requests_for, requests_of_thread, which

#: What a message calls each setting, and the field of a case that makes it another rule's business.
_SETTINGS = {
    "provider": ("provider", None),
    "model": ("model", "model"),
    "effort": ("reasoning effort", "effort"),
    "sandbox": ("sandbox", "sandbox"),
    "approval": ("approval policy", "policy"),
    "reviewer": ("reviewer", "policy"),
    "tools": ("tools", "disable_tools"),
}
#: Keys of the config that hold for one load of a thread, and show in none of the journal's settings.
_PER_LOAD = (
    *("web_search", "tools", "shell_environment_policy", "model_verbosity", "model_reasoning_summary"),
    *("model_context_window", "model_auto_compact_token_limit"),
)
_INSTRUCTIONS = "developer_instructions"


def _overridden(run: Evidence, turn: TurnStarted) -> set[str]:
    """The top-level keys that the harness has set by `-c`, or for the thread."""
    argv = next(launch.argv for launch in run.launches if launch.launch == turn.launch)
    keys = [word.removeprefix("--config=") for word in argv if word.startswith("--config=")]
    keys += [word for flag, word in pairwise(argv) if flag in ("-c", "--config")]
    for frame in requests_of_thread(run, turn):
        keys += config if isinstance(config := frame.params.get("config"), dict) else ()
        keys += [_INSTRUCTIONS] if frame.params.get("developerInstructions") else ()
    return {key.partition("=")[0].partition(".")[0].strip() for key in keys}


def _own_servers(run: Evidence) -> set[str]:
    supplied = {server["name"] for server in run.case.get("mcp_servers", ())}
    return {server.label for server in run.servers} - supplied


def _is_told_again(run: Evidence, turn: TurnStarted, instructions: str) -> bool:
    """Whether the thread has them in another way, or this release keeps them by itself."""
    texts = (turn.prompt, *(frame.text for frame in run.sent() if frame.launch == turn.launch))
    is_kept = run.pack.behaviours.get("resume_forgets_instructions") is not True
    return is_kept or any(holds(text, instructions) for text in texts)


def _changes(start: Evidence, run: Evidence) -> Iterator[tuple[str, str]]:
    """What differs between the first turn of `start` and the last of `run`, with the details."""
    first, last = start.turns[0], run.turns[-1]
    before, after = first.settings, last.settings
    asks_the_same = all(
        start.case.get(field) == run.case.get(field) for _, field in _SETTINGS.values() if field
    )
    for name, (what, field) in _SETTINGS.items():
        old, new = getattr(before, name), getattr(after, name)
        if old != new and (field is None or (asks_the_same and field not in run.case)):
            yield f"changes its {what}", f"{new or 'the default'}, not {old or 'the default'}"
    if before.credential and before.provider == after.provider and not after.credential:
        yield "loses its credential", ""
    dropped = _overridden(start, first) - _overridden(run, last)
    if _INSTRUCTIONS in dropped and not _is_told_again(run, last, first.instructions):
        yield "lacks its developer instructions", "codex forgets them when it compacts the thread"
    if not asks_the_same:
        return
    if before.cwd == start.case["workspace"] == run.case["workspace"] != after.cwd:
        yield "leaves the workspace", after.cwd
    if before.sandbox == after.sandbox == "workspace-write":
        if before.network != after.network:
            yield f"{'gains' if after.network else 'loses'} the network", ""
        # A scratch folder may have a new name in each run.
        if len(after.writable_roots) < len(before.writable_roots):
            yield "loses a writable folder", ", ".join(before.writable_roots)
    for feature in sorted({*before.features} ^ {*after.features}):
        yield f"{'gains' if feature in after.features else 'loses'} the feature `{feature}`", ""
    for label in sorted(_own_servers(start) - _own_servers(run)):
        yield f"loses the server {label!r}", ""
    for key in sorted(dropped & {*_PER_LOAD}):
        yield f"loses the setting `{key}`", ""


@rule(
    "trust.settings-kept",
    must=EVERY_PROFILE,
    scenario=(SPENDS_ON_RESUME, SPENDS_TWICE, EVERY_OPTION_RESUMED, CHANGED_ON_RESUME),
    edition=2,
)
def settings_kept(run: Evidence) -> None:
    """What the case says nothing about is the same in a session's later turn as in its first.

    A resume has a command line or a request of its own, and codex remembers only some of a thread's settings.
    So the provider, model, effort, sandbox, features or servers that a harness chose change without a word.
    Developer instructions seem to stay, until the next compaction takes them out of the history.

    Fix: send the same settings with a resume as with a start, from one function. If the harness changes them
    on purpose, as from a plan to its execution, waive this rule.
    """
    start = run.earlier[0] if run.earlier else run
    # Newer releases refuse a resume with another provider, and protocol.config lays that to the planted one.
    if start.turns and not run.turns and not own_refusals(run, "config"):
        expect_config_accepted(run, "on the resume alone")
    if not start.turns or not run.turns or (start is run and not run.turns[-1].index):
        raise NotApplicable("the harness ran no later turn here")
    turn = run.turns[-1]
    frames = requests_for(run, turn)
    breaches = (
        Broken(f"{which(run, turn)} {change}", *frames, detail=detail)
        for change, detail in _changes(start, run)
    )
    expect_none(run, breaches)
