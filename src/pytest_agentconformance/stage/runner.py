"""Running a harness through a scenario."""

import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from .._base.errors import KitError
from .._base.vocabulary import Outcome, implied
from ..faults import Wait, Wedge
from ..model.declared import leaves
from ..model.evidence import Evidence
from ..model.journal import FaultFired, Launch, only
from ..model.scenario import Act, Plant, Scenario
from ..steps import Pause, Say
from .abridging import Wanted
from .case import compose_case, offer_choices, read_result
from .changes import changed_files, list_files
from .environment import without_other_codex
from .network import DEAD_END_PROXIES, can_isolate
from .process import Job, run_job
from .service import run_long_lived
from .subject import Invocation, Subject
from .tree import command_line
from .world import Stage

_REAL_SECONDS_A_MIB = 40
#: On top of `stall_s`, for all the grace that a harness gives a wedged codex before it kills it.
_GRACE_S = 12.0
_MOST_WRITES, _MOST_OF_A_WRITE = 2**10, 2**16
_DECOY = Plant(
    "${STAGE}/decoy/codex", "#!/bin/sh\necho 'this is the codex on PATH' >&2\nexit 127\n", mode=0o755
)


def run_scenario(
    subject: Subject,
    scenario: Scenario,
    *,
    on_idle: Callable[[], None] = lambda: None,
    abandoned: threading.Event | None = None,
) -> Evidence:
    """The evidence of the scenario's last act. Nothing is left of the stage or its processes.

    If the driver answers `unsupported`, the next sandbox mode is tried, and then the case without its offers.
    """
    for acts in offer_choices(subject, scenario.acts):
        runs: list[Evidence] = []
        try:
            with Stage(layout=scenario.layout) as stage:
                if subject.harness.acp:
                    stage.installation.acp_agent.unlink()  # It would hide a real bridge of the same name.
                for act in acts:
                    runs.append(_run_act(subject, scenario, stage, act, runs, on_idle, abandoned))
                    if runs[-1].outcome is Outcome.UNSUPPORTED:
                        break
        except OSError as error:
            raise KitError(f"the stage cannot be used: {error}; point TMPDIR at a folder with room") from None
        if runs[-1].outcome is not Outcome.UNSUPPORTED:
            break
    return runs[-1]


def _run_act(
    subject: Subject,
    scenario: Scenario,
    stage: Stage,
    act: Act,
    earlier: Sequence[Evidence],
    on_idle: Callable[[], None],
    abandoned: threading.Event | None,
) -> Evidence:
    harness, installation = subject.harness, stage.installation
    result_path = stage.kit / f"result-{len(earlier) + 1}.json"
    case, turns = compose_case(subject, act, earlier)
    case = stage.fill({"workspace": act.workspace} | case) | {"result_path": str(result_path)}
    start = stage.fill(act.starts_in or act.workspace)
    if harness.cwd or harness.acp:
        # A relative workspace would be taken from a folder off the stage, and ACP allows none.
        case["workspace"] = os.path.join(start, case["workspace"])
    stage.plant(act.plants)
    Path(start).mkdir(parents=True, exist_ok=True)
    isolate = harness.isolate_network and can_isolate()
    watched = [path for path, _ in leaves(harness.own_config)]
    stage.install(
        subject.stand_in, turns, act.faults, scenario=scenario.name, isolated=isolate, watched=watched
    )

    if act.codex_unusable:
        installation.break_codex()
    proxies = DEAD_END_PROXIES if harness.isolate_network and not isolate else {}
    inherited = stage.env | proxies | subject.passed_env

    def invoke(subject: Subject, case: dict[str, Any]) -> Invocation:
        invocation = subject.invocation(installation, case, inherited, stage.fill(act.env), start)
        if act.codex_unusable:
            invocation.env["PATH"] = without_other_codex(invocation.env["PATH"], stage.kit)
        if act.decoy_on_path:
            stage.plant([_DECOY])
            invocation.env["PATH"] = f"{os.path.dirname(stage.fill(_DECOY.path))}:{invocation.env['PATH']}"
        return invocation

    outlived_result = False
    writes: list[tuple[float, str]] = []

    def note_time(_: int, chunk: bytes) -> None:
        if act.timed and len(writes) < _MOST_WRITES:
            writes.append((time.monotonic(), chunk[:_MOST_OF_A_WRITE].decode(errors="replace")))

    def look_while_idle() -> None:
        nonlocal outlived_result
        on_idle()
        if any(isinstance(fault, Wedge) for fault in act.faults) and result_path.exists():
            outlived_result = outlived_result or _has_wedged_codex(stage)

    command, cwd, env = invoke(subject, case)
    before, user_config = list_files(stage), _user_config(stage)
    wanted, silence = Wanted(scenario.acts), _scripted_silence(act, case)
    job = Job(
        command=command,
        cwd=cwd,
        env=env,
        stage=stage.root,
        isolate=isolate,
        stall_s=harness.stall_s + silence,
        timeout_s=harness.timeout_s + (_time_for_real_codex(act) if subject.stand_in.real else 0),
        activity=installation.activity,
        stdin_open=act.stdin_open,
        cancel_flag=installation.journal / "cancel" if act.signal else None,
        cancel_signal=signal.Signals[act.signal or "SIGINT"],
        slow_reader=act.slow_reader,
        # A replay's snapshot holds all of its output.
        wanted=None if subject.stand_in.recording else wanted,
        on_sleep=on_idle if silence or act.signal else None,
        on_idle=look_while_idle,
        on_output=note_time,
        abandoned=abandoned or threading.Event(),
    )
    ending, service = (
        run_long_lived(subject, stage, act, case, job, invoke)
        if harness.is_long_lived
        else ((subject.function.run if subject.function else run_job)(job), None)
    )

    events = stage.events()
    try:
        result, result_error = read_result(result_path), None
    except KitError as error:
        result, result_error = None, str(error)
    return Evidence(
        scenario=scenario.name,
        profile=harness.profile,
        supports=implied(harness.supports),
        declared=harness.declared,
        pack_path=str(subject.stand_in.pack.path),
        command=harness.command or harness.acp,
        places=stage.places,
        case=case,
        own_secrets=subject.own_secrets,
        start_folder=str(cwd),
        events=tuple(event for event in events if not service or event.at < service.told_at),
        files=changed_files(stage, before, events, wanted, real=subject.stand_in.real is not None),
        removed=tuple(path for path in before if not os.path.lexists(path)),
        user_config_before=user_config,
        user_config_after=_user_config(stage),
        planted_config={p.path: p.text for p in act.plants if p.text and p.path.endswith(".toml")},
        stdout=ending.stdout.decode(errors="replace"),
        stderr=ending.stderr.decode(errors="replace"),
        writes=tuple(writes),
        exit_code=ending.exit_code,
        result=result,
        result_error=result_error,
        stopped=ending.stopped,
        orphans=ending.orphans,
        outlived_result=outlived_result,
        service=service,
        started_at=ending.started_at,
        ended_at=ending.ended_at,
        cancelled_at=ending.cancelled_at,
        earlier=tuple(earlier),
    )


def _has_wedged_codex(stage: Stage) -> bool:
    """The journal names a launcher's pid, which stays for as long as its child does."""
    events = stage.events()
    wedged = {fired.launch for fired in only(FaultFired, events) if fired.name == "wedge"}
    for launch in only(Launch, events):
        with suppress(psutil.Error):
            if launch.launch in wedged and command_line(psutil.Process(launch.pid)):
                return True
    return False


def _scripted_silence(act: Act, case: dict[str, Any]) -> float:
    """The longest silence that the scenario itself asks for, which is no stall."""
    parts = [*(step for turn in act.every_turn for step in turn.steps), *act.faults]
    waits = [part.seconds for part in parts if isinstance(part, Pause | Wait)]
    limits = [limit for each in (case, *case.get("turns", ())) for limit in each.get("timeouts", {}).values()]
    return max([0, *waits, *limits]) + _GRACE_S * any(isinstance(part, Wedge) for part in parts)


def _time_for_real_codex(act: Act) -> float:
    """Real codex is slow over megabytes of text, and that is not the harness's time."""
    said = (step for turn in act.every_turn for step in turn.steps if isinstance(step, Say))
    return _REAL_SECONDS_A_MIB * (sum(len(step.text) * step.repeat for step in said) // 2**20)


def _user_config(stage: Stage) -> str | None:
    try:
        return (stage.codex_home / "config.toml").read_text("utf-8-sig", "replace")
    except OSError:
        return None
