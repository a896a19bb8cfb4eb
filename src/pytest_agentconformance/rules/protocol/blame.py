"""Which refusals and messages a harness answers for, in a scenario that was staged for another rule.

Two things in a scenario can make a sound harness go wrong. A wire fault can tell it something untrue, such as
that a flag does not exist, and what it sends next rests on that. A planted config can be one that codex
refuses whatever the harness does.
"""

import math
import re

from ...model.evidence import Evidence
from ...model.journal import FaultFired, Frame, Rejected

#: A name in codex's complaint about a config: in quotes or backticks.
_NAMED = re.compile(r"[`\"']([\w.-]+)[`\"']")


def misled_at(run: Evidence) -> float:
    """When a fault first put words in codex's mouth; infinity if none did. A request misinforms nobody."""
    forged = [frame.at for frame in run.frames if frame.fault and not frame.is_request]
    banners = [fired.at for fired in run.all(FaultFired) if fired.name == "banner"]
    return min([math.inf, *forged, *banners])


def own_refusals(run: Evidence, what: str) -> list[Rejected]:
    """The refusals of an `argv` or a `config` that neither a fault nor a plant explains."""
    until = misled_at(run)
    found = [each for each in run.all(Rejected) if each.what == what and each.at < until]
    return [each for each in found if what != "config" or not _may_be_about_a_plant(run, each.message)]


def _may_be_about_a_plant(run: Evidence, complaint: str) -> bool:
    """Where a config is planted, a complaint is the harness's only if it names nothing that is in there."""
    planted = "\n".join(text for act in (*run.earlier, run) for text in act.planted_config.values())
    if not planted:
        return False
    names = {part for name in _NAMED.findall(complaint) for part in name.split(".")}
    return not names or bool(names & set(re.findall(r"[\w-]+", planted)))


def was_cut_off(run: Evidence, frame: Frame) -> bool:
    """Whether a line is the last of a launch that the scenario may have ended in mid-write."""
    last = [each for each in run.sent() if each.launch == frame.launch][-1]
    return frame is last and bool(run.stopped or run.all(FaultFired))


def own_reply(run: Evidence, request: Frame) -> Frame | None:
    """The reply to a request of the harness, if codex itself gave one."""
    replies = run.replies_to(request) if request.is_request else ()
    return next((reply for reply in replies if not reply.fault), None)
