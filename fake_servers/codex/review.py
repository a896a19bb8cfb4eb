"""Review: `review/start`, `codex review` and `codex exec review`.

Codex hands a review to a hidden child thread, and passes on only part of what that does. The harness sees its
reasoning and its tools, but no whole message and no usage. At the end codex sends one message of its own,
made from the child's last. So a review is a turn whose templates are `review.NAME` wherever the pack has one.
"""

from __future__ import annotations

from ..codex_config import Refusal
from ..codex_config.arguments import USAGE_ERROR
from ..script import review_prompt
from ..tables import dig
from ..templates import ABSENT, Gap, fill, fill_frames
from ..wire.stdio import parse
from .request import result_of
from .rollouts import Rollout
from .thread_methods import describe_all, load
from .turn import Turn
from .turn_methods import play_on

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from ..script import Json
    from ..templates import Templates
    from .process import Process
    from .request import Request
    from .thread import LoadedThread

#: The option that names each kind of target, and the member that takes its value.
TARGET_OPTIONS = {
    "uncommitted": ("uncommittedChanges", None),
    "base": ("baseBranch", "branch"),
    "commit": ("commit", "sha"),
}
#: Without all of these, codex takes a model's JSON for prose.
REPORT_MEMBERS = ("findings", "overall_correctness", "overall_explanation", "overall_confidence_score")
_SHORT_SHA = 7


class Review(Turn):
    is_review = True

    def __init__(self, templates: Templates, host: LoadedThread, wording: Json, target: Json) -> None:
        super().__init__(templates, host, host.new_id())
        self._wording = wording
        #: What codex calls the review, and what it tells the model.
        self.title, self.prompt = _worded(wording, target)
        self.message = wording["silence"]
        self._has_report = False
        self.slots |= {"TITLE": self.title, "CHILD_TURN": host.new_id()}

    def enter(self, request: object) -> list[Json]:
        """The reply to `review/start`, and the frames that come before `turn/started`."""
        asked = fill(self._wording["asked"], {"TURN": self.id, "TEXT": self.title})
        return self.frames("enter", REQUEST=request, ANSWER=asked)

    def _say(self, step: Json) -> Iterator[Any]:
        if self.dialect.duplex:
            self.new_item("msg")
        yield from self.frames("say", PHASE=step["phase"])
        report = rendered(self._wording, step["text"] * step["repeat"])
        self.message, self._has_report = report or self._wording["silence"], bool(report)

    def _spend(self, usage: Json) -> None:
        self._retries = 0

    def _make_room(self) -> list[Any]:
        return []

    def _overflow(self) -> list[Any]:
        return []

    def frames(self, name: str, /, **slots: object) -> list[Any]:
        if name.startswith("completed"):
            name, slots["TEXT"] = "completed" if self._has_report else "silent", self.message
        if (templates := self.templates.get(f"review.{name}")) is None:
            return super().frames(name, **slots)
        slots.pop("ITEM", None)
        frames = []
        for template in templates:
            if name not in ("say", "think"):
                self._name_own_item(template)
            for frame in fill_frames([template], self._all_slots(**slots)):
                frames.append(frame)
                if "message" in self._events(frame):
                    self.slots["ANSWER"] = dig(frame, "params", "item")
                elif dig(frame, "method") == "turn/started":
                    self.active_id = frame["params"]["turn"]["id"]
        return self._filtered(frames)

    def _name_own_item(self, template: object) -> None:
        """One template may hold several items that are codex's own, not the model's."""
        if dig(template, "method") == "item/started":
            is_message = dig(template, "params", "item", "type") == "agentMessage"
            self.slots["ITEM"] = "msg_" * is_message + self.host.new_id()
        elif dig(template, "type") == "item.completed":
            self.new_item("msg")


def _worded(wording: Json, target: Json) -> list[str]:
    slots = {name.upper(): str(value).strip() for name, value in target.items()}
    slots["SHORT_SHA"] = slots.get("SHA", "")[:_SHORT_SHA]
    if (templates := wording["targets"].get(target["type"] + ".titled" * bool(target.get("title")))) is None:
        raise Gap(f"the pack has no recording of a review of {target['type']!r}")
    return list(fill(templates, slots))


def rendered(wording: Json, message: str) -> str:
    """The review that codex makes of the model's last message, which is meant to be a report in JSON."""
    report = parse(message[message.find("{") : message.rfind("}") + 1])
    if not all(member in report for member in REPORT_MEMBERS):
        return message.strip()
    try:
        findings = [fill(wording["finding"], _finding_slots(each)) for each in report["findings"]]
        heading = [wording["one" if len(findings) == 1 else "many"]] * bool(findings)
        return "\n\n".join(filter(None, [report["overall_explanation"].strip(), *heading, *findings]))
    except (AttributeError, KeyError, TypeError):
        return message.strip()


def _finding_slots(finding: Json) -> Json:
    place = finding["code_location"]
    return {
        "TITLE": finding["title"],
        "BODY": "\n  ".join(finding["body"].splitlines()),
        "FILE": place["absolute_file_path"],
        "LINES": "{start}-{end}".format_map(place["line_range"]),
    }


def begin(
    process: Process, templates: Templates, thread: LoadedThread, target: Json
) -> tuple[Review, list[Json]]:
    review = Review(templates, thread, process.commands.recorded("review"), target)
    thread.settings.begin_turn({"target": target})
    return review, thread.begin_turn(review_prompt(target), [], review=review)[1]


def start(request: Request) -> list[Json]:
    connection, thread = request.connection, request.loaded_thread()
    if request.params.get("delivery") == "detached":
        return _detached(request, thread)
    if thread.id in connection.running:
        raise Gap("the fake cannot start a review while a turn runs; run this harness with --real-codex")
    review, steps = begin(request.process, connection.templates, thread, request.params["target"])
    connection.send(review.enter(request.id), thread.subscribers)
    play_on(connection, thread, review, review.open(ABSENT, _as_input(review.prompt)), steps)
    return []


def _detached(request: Request, source: LoadedThread) -> list[Json]:
    """An ordinary turn on a fork, whose prompt asks for a review. Only some releases have it."""
    connection, target, rollout = request.connection, request.params["target"], Rollout(request.process)
    result_of(connection.templates.get("review.detached") or request.play("review.detached.refused"))
    wording = request.process.commands.recorded("review")
    rollout.saved = source.rollout.saved
    rollout.about |= {"forkedFromId": source.id, "preview": source.rollout.about["preview"]}
    thread, servers = load(request, rollout, "fork")
    turn, steps = thread.begin_turn(review_prompt(target), [])
    slots = thread.slots() | {"TURN": turn.id, "SOURCE": source.id}
    prompt = fill(wording["detached"], slots | {"TEXT": _worded(wording, target)[1]})
    frames = request.play("review.detached", **slots, ANSWER=fill(wording["asked"], slots | {"TEXT": prompt}))
    describe_all(frames, rollout, thread)
    connection.send(frames + servers)
    play_on(connection, thread, turn, turn.open(ABSENT, _as_input(prompt)), steps)
    return []


def _as_input(text: str) -> list[Json]:
    return [{"type": "text", "text": text, "text_elements": []}]


def check_arguments(process: Process) -> None:
    """Raises the Refusal that the pack has recorded for this mix of a target, a title and a prompt."""
    call = process.call
    given = [name for name in TARGET_OPTIONS if call.flag(name)] or ["title"] * call.flag("title")
    prompt = call.value("PROMPT")
    given += [] if prompt is None else ["prompt" if prompt.strip() or given else "blank"]
    if refused := process.commands.recorded("review-refusals").get(" ".join([call.command, *given])):
        what = "argv" if refused["exit"] == USAGE_ERROR else "start"
        raise Refusal(what, "\n".join(refused["stderr"]), refused["exit"])


def named_target(process: Process) -> Json | None:
    """The target that the options name; None if the prompt is the target."""
    call = process.call
    for option, (kind, member) in TARGET_OPTIONS.items():
        if call.flag(option):
            title = {"title": call.value("title")} if option == "commit" else {}
            return {"type": kind} | ({member: call.value(option)} if member else {}) | title
    return None
