"""How much each source of evidence showed, in words. A gate that passes is worth no more than that."""

from collections.abc import Collection, Iterable, Sequence

from .._base.masker import MASKER
from .._base.text import counted
from .._base.vocabulary import CAPABILITIES, Status
from ..model.evidence import Evidence
from ..stage.stand_in import StandIn
from ..suite.watching import Watched
from .comparing import JUDGED, steady_pairs
from .effects import work
from .findings import Seen
from .observation import Observation


def of_scenarios(
    harness: str, now: Observation, stand_in: StandIn, played: Collection[str], is_narrowed: bool
) -> Seen:
    statuses = [verdict.status for verdict in now.verdicts.values()]
    judged = sum(status in JUDGED for status in statuses)
    parts = [f"{judged} of {counted(len(statuses), 'chosen rule' if is_narrowed else 'rule')} judged"]
    if idle := statuses.count(Status.NOT_EXERCISED):
        parts[0] += f", {idle} not exercised"
    real = len(now.runs.keys() - {*played}) if stand_in.real else 0
    parts.append(f"{counted(real, 'scenario')} on real codex and {len(now.runs) - real} on the fake")
    runs = now.runs.values()
    if used := _used(runs):
        parts.append(f"it was seen to use only {used}")
    if lacking := sorted(CAPABILITIES - {word for run in runs for word in run.supports}):
        parts.append(f"not tried, as `supports` lacks them: {', '.join(lacking)}")
    return Seen(source="scenarios", harness=harness, used=bool(judged), text="; ".join(parts))


def _used(runs: Iterable[Evidence]) -> str:
    acts = [act for run in runs for act in (*run.earlier, run)]
    commands = {launch.command for act in acts for launch in act.launches if launch.transport}
    methods = {frame.event for act in acts for frame in act.sent() if frame.is_request}
    return MASKER.text(", ".join([*sorted(commands), *sorted(methods)]))


def of_tests(watched: Watched) -> Seen:
    if not watched.saw_codex:
        return Seen(source="tests", used=False, text="they never launched codex for a turn")
    launches = counted(len(watched.launches), "time")
    used = _used([watched.run])
    text = f"they launched codex {launches}{used and f', and were seen to use only {used}'}"
    return Seen(source="tests", used=True, text=text)


def of_effects(harness: str, was: Observation, now: Observation) -> Seen:
    pairs = steady_pairs(was, now)
    text = f"compared in {counted(len(pairs), 'run')}"
    done = {kind for old, _ in pairs for kind in work(old.frames)}
    if unseen := [kind for kind in ("commands", "patches") if kind not in done]:
        text += f"; no {' or '.join(unseen)} ran on the old release, so their loss would not show"
    return Seen(source="effects", harness=harness, used=bool(pairs), text=text)


def of_recordings(harness: str, count: int, untried: Sequence[str], stand_in: StandIn) -> Seen:
    how = "and sent again to both binaries" if stand_in.real else "but not sent again, which needs real codex"
    text = "; ".join([f"{counted(count, 'file')} held to the new release's schema, {how}", *untried])
    advice = "make one of the harness's real work with `record`, and set `recordings` in the config"
    return Seen(source="recordings", harness=harness, used=bool(count), text=text if count else advice)
