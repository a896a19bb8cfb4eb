"""Running a team's own tests with the stand-in as `codex`, and judging all that they made it see.

Nothing says where one test ends and the next begins, and tests may run at once. So each launch of codex is
evidence by itself, and only rules that need neither a staged situation nor the harness's result are asked.
"""

import codecs
import math
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from pathlib import Path

from .._base.canaries import KEY
from .._base.errors import KitError
from .._base.masker import MASKER
from .._base.secrets import looks_random, names_secret
from .._base.text import counted
from .._base.vocabulary import Profile, Status, Transport
from ..model.config import Harness
from ..model.evidence import Evidence
from ..model.journal import AnyEvent, Gap, Launch, Rejected, ServerStarted, only
from ..model.rule import Rule
from ..model.script import Script
from ..model.verdicts import Report, ScenarioVerdict, Verdict, worst
from ..stage.abridging import Wanted
from ..stage.enclosure import VARIABLE, Enclosure
from ..stage.network import DEAD_END_PROXIES, can_isolate
from ..stage.process import Ending, Job, run_job
from ..stage.stand_in import StandIn, scripted_turns
from ..stage.subject import Subject
from ..stage.world import Stage
from .applicability import Obstacle
from .assessment import assess
from .catalogue import load_rules
from .keeping import keep_evidence, output_folder

NAME = "tests"

#: Beside the rules that judge every run: those that hold whatever a test asked for.
UNCONDITIONAL = ("approval.reply-shape", "redaction.key-in-argv", "trust.overrides-take-effect")
#: These are about the settings in effect. A test may have asked for those, so they only warn.
AS_CONFIGURED = ("trust.no-default-bypass", "mcp.apps-and-plugins")
_KEPT_OF_THE_OUTPUT = 2**16
_DECODER = codecs.getincrementaldecoder("utf-8")
_CONFIG = ("-c", "--config")
_SETTING = re.compile(r"""([\w-]+)["']? ?= ?["']?(?:Bearer )?([^\s"',{}]+)""")


@dataclass(frozen=True)
class Watched:
    #: All that the tests did, with their own exit code and the end of their output.
    run: Evidence
    #: Each launch by itself.
    launches: tuple[Evidence, ...]
    subject: Subject

    @property
    def saw_codex(self) -> bool:
        return bool(self.transports or self.run.all(Rejected))

    @property
    def transports(self) -> set[Transport]:
        return {each.transport for each in self.launches if each.transport}

    @property
    def problem(self) -> str | None:
        """Why the watch cannot be green, whatever the rules say."""
        if self.run.stopped:
            return f"the command {self.run.stopped}"
        if not self.saw_codex:
            asked = ", ".join(sorted({f"`{' '.join(each.argv)}`" for each in self.run.launches}))
            return (
                f"codex was never launched{asked and f' for a turn, only with {asked}'}, so nothing was "
                "judged. Have the tests run `codex` from PATH or $AGENTCONFORMANCE_CODEX, not a mock of "
                "their own"
            )
        for gap in self.run.all(Gap):
            return f"a gap in the kit, which --real-codex does not have: {gap.message}"
        return f"the tests themselves exited with {self.run.exit_code}" if self.run.exit_code else None


def watch(
    command: Sequence[str],
    stand_in: StandIn,
    script: Script | None = None,
    *,
    isolate: bool = True,
    echo: Callable[[str], object] = lambda _: None,
) -> Watched:
    """Run the command here, in the user's environment but for a scratch home and made-up keys.

    `echo` gets its output as it comes.
    """
    script = script or Script()
    _mask_secrets(os.environ.items())
    with Stage() as stage:
        isolated = isolate and can_isolate()
        stage.plant(script.plants)
        stage.install(stand_in, scripted_turns(script), script.faults, scenario=NAME, isolated=isolated)
        stage.installation.acp_agent.unlink()  # It would hide a real bridge of the same name.
        env = os.environ | stage.env | (DEAD_END_PROXIES if isolate and not isolated else {})
        env[VARIABLE] = str(stage.installation.script)
        if not shutil.which(command[0], path=env["PATH"]):
            raise KitError(f"the command {command[0]!r} does not exist, or is not executable")
        # Tests have time limits of their own.
        job = Job(command, Path.cwd(), env, stage.root, isolated, stall_s=math.inf, timeout_s=math.inf)
        ending, output = _run(job, echo)
        journals = [stage.events(), *Enclosure(stage.installation.script).journals()]
    whole = Evidence(
        scenario=NAME,
        profile=Profile.UNATTENDED,
        supports=frozenset(),
        pack_path=str(stand_in.pack.path),
        command=tuple(command),
        places=stage.places,
        case={},
        exit_code=ending.exit_code,
    )
    launches = tuple(_of_launch(whole, *each) for each in enumerate(_by_launch(journals)))
    events = tuple(event for each in launches for event in each.events)
    run = whole.model_copy(update={"events": events, "stdout": output, "stopped": ending.stopped})
    # As the harness's own variables, the secrets are masked even where a report cuts them short.
    secrets = {name: it for each in launches for name, it in each.case.get("secrets", {}).items()}
    harness = Harness(command=tuple(command), env=secrets)
    return Watched(run, launches, Subject(NAME, harness, Path.cwd(), stand_in))


def _run(job: Job, echo: Callable[[str], object]) -> tuple[Ending, str]:
    """How the tests ended, and the end of their output with both streams in order."""
    kept = ""
    decoders = defaultdict[int, codecs.IncrementalDecoder](lambda: _DECODER("replace"))

    def on_output(stream: int, chunk: bytes) -> None:
        nonlocal kept
        text = decoders[stream].decode(chunk)
        echo(text)
        kept = (kept + text)[-_KEPT_OF_THE_OUTPUT:]

    ending = run_job(replace(job, wanted=Wanted(()), on_output=on_output))
    return ending, kept


def _by_launch(journals: Sequence[Sequence[AnyEvent]]) -> Iterator[list[AnyEvent]]:
    for events in journals:
        for _, own in groupby(sorted(events, key=lambda each: each.launch), key=lambda each: each.launch):
            yield list(own)


def _of_launch(whole: Evidence, number: int, events: Sequence[AnyEvent]) -> Evidence:
    secrets = _mask_secrets(pair for launch in only(Launch, events) for pair in _named_values(launch))
    update = {
        "scenario": f"launch-{number + 1}",
        "events": tuple(_without_user_env(each).model_copy(update={"launch": number}) for each in events),
        "case": {"secrets": secrets} if secrets else {},
        "started_at": events[0].at,
        "ended_at": events[-1].at,
    }
    return whole.model_copy(update=update)


def _without_user_env(event: AnyEvent) -> AnyEvent:
    """The evidence is kept on disk, so it holds only the variables that the tests or the stage set."""
    if not isinstance(event, Launch | ServerStarted):
        return event
    return event.model_copy(update={"env": dict(event.env.items() - os.environ.items())})


def _named_values(launch: Launch) -> Iterator[tuple[str, str]]:
    """A launch's variables and `-c` settings."""
    yield from launch.env.items()
    for flag, word in pairwise(("", *launch.argv)):
        if flag in _CONFIG or word.startswith(_CONFIG):
            yield from _SETTING.findall(word)


def _mask_secrets(named: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The values that their names give away as secret. From now on none is printed or stored."""
    secrets = {name: it for name, it in named if names_secret(name) and looks_random(it) and it != KEY}
    for name, value in secrets.items():
        MASKER.add(value, f"[${name}]")
    return secrets


def judge(
    watched: Watched,
    rules: Sequence[Rule] | None = None,
    *,
    profile: Profile = Profile.UNATTENDED,
    strict: bool = False,
    waived: Collection[str] = (),
    again: Callable[[Rule], str] = lambda _: "",
) -> Report:
    """A row for every rule, so that the report also says what was not judged."""
    stand_in, transports = watched.subject.stand_in, watched.transports
    rows = []
    for rule in load_rules() if rules is None else rules:
        is_must = strict or (rule.level(profile) == "must" and rule.id not in AS_CONFIGURED)
        breach = Status.KNOWN if rule.id in waived else Status.FAIL if is_must else Status.WARN
        obstacle = _why_not(watched, rule, profile)
        scenarios = [] if obstacle else _judged(watched, rule, breach)
        message, enable, status = obstacle or Obstacle("")
        status = worst([status, *(each.status for each in scenarios)])
        rows.append(
            Verdict(
                harness=NAME,
                rule=rule.id,
                codex=stand_in.pack.version,
                stand_in=stand_in.kind,
                status=status,
                message=next((each.message for each in scenarios if each.status is status), message),
                scenarios=tuple(scenarios),
                transport=next(iter(transports)) if len(transports) == 1 else None,
                fix=rule.fix,
                again=again(rule),
                enable=(enable,) if enable else (),
            )
        )
    return Report(strict=strict, results=tuple(row.masked(watched.subject.masker) for row in rows))


def _why_not(watched: Watched, rule: Rule, profile: Profile) -> Obstacle | None:
    if rule.last_resort or not (rule.everywhere or rule.id in (*UNCONDITIONAL, *AS_CONFIGURED)):
        return Obstacle(
            "it needs a staged situation or the harness's result",
            "check the harness with `agentconformance run` too",
        )
    if not rule.level(profile):
        return Obstacle(f"only for the profile {' or '.join(sorted(rule.must | rule.should))}")
    if not watched.saw_codex or (watched.transports and not watched.transports & rule.covered):
        return Obstacle(f"the tests did not launch {' or '.join(sorted(rule.covered))}")
    return None


def _judged(watched: Watched, rule: Rule, breach: Status) -> list[ScenarioVerdict]:
    """The first launch with each failure, or else one verdict for all launches."""
    runs = [each for each in watched.launches if each.transport in (None, *rule.covered)]
    found = [(assess(run, rule.judge, rule), run) for run in runs]
    failed: dict[object, ScenarioVerdict] = {}
    for verdict, run in found:
        cause = verdict.facts or verdict.message
        is_own = verdict.status is Status.FAIL or (verdict.status is Status.ERROR and not run.all(Gap))
        if is_own and cause not in failed:
            kept = keep_evidence(run, watched.subject, output_folder(Path.cwd()))
            status = breach if verdict.status is Status.FAIL else verdict.status
            failed[cause] = verdict.model_copy(update={"status": status, "evidence": str(kept)})
    if failed:
        return list(failed.values())
    if held := sum(verdict.status is Status.PASS for verdict, _ in found):
        message = f"held in {counted(held, 'run')} of codex"
        return [ScenarioVerdict(name=NAME, status=Status.PASS, message=message)]
    why = next((verdict.message for verdict, run in found if run.transport), "the tests never came to it")
    return [ScenarioVerdict(name=NAME, status=Status.NOT_APPLICABLE, message=why)]
