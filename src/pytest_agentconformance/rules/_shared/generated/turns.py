"""Generated turns: whole, legal, and each with its right answer."""

import json
from dataclasses import asdict, dataclass
from itertools import cycle, pairwise
from typing import Any, Literal

from ...._base.vocabulary import APP_SERVER, Outcome, Transport
from ....faults import Chunk, Edit, Exit, Fault, Play
from ....model.pack import find_pack
from ....steps import AskPermissions, CallTool, CutStream, Fail, Patch, Say, Shell, Step, Think, Usage
from . import texts
from .choices import Choices

Ending = Literal["completes", "fails", "interrupted", "dies"]
Json = dict[str, Any]

#: Far from any model's context window, so that real codex compacts nothing.
_MOST_TOKENS = 20_000
_CAUSES: tuple[Literal["request", "usage-limit"], ...] = ("request", "usage-limit")


@dataclass(frozen=True)
class GeneratedTurn:
    """What the model and codex do in a turn, and what a harness should make of it."""

    transport: Transport
    steps: tuple[Step, ...]
    faults: tuple[Fault, ...]
    ending: Ending

    @property
    def outcome(self) -> Outcome:
        """An interrupted turn may be called `cancelled` as well."""
        return Outcome.SUCCESS if self.ending == "completes" else Outcome.FAILURE

    @property
    def answer(self) -> str | None:
        last = self.steps[-1]
        return last.text if self.ending == "completes" and isinstance(last, Say) else None

    @property
    def usage(self) -> Usage:
        """The sum of the model calls that finished, without a child thread's."""
        calls = [step for step in self.steps if isinstance(step, Usage)]
        return Usage(
            input=sum(call.input for call in calls),
            cached=sum(call.cached for call in calls),
            cache_write=sum(call.cache_write for call in calls),
            output=sum(call.output for call in calls),
            reasoning=sum(call.reasoning for call in calls),
        )

    @property
    def child_usage(self) -> list[Usage]:
        """The model calls of child threads, which a harness may add to the turn's own."""
        plays = (fault for fault in self.faults if isinstance(fault, Play))
        return [step for play in plays for step in play.steps if isinstance(step, Usage)]

    def frames(self, codex: str | None = None) -> list[Json]:
        """What that release sends, built from its pack's recorded frames. Every approval is given."""
        from ....fake_servers.codex.compose import compose

        pack = find_pack(codex).path
        answer = _allow if self.transport is APP_SERVER else None
        frames = compose(pack, self.transport, [*map(asdict, self.steps)], answer=answer)
        for fault in self.faults:
            if isinstance(fault, Play):
                started = next(
                    place for place, frame in enumerate(frames) if frame["method"] == "turn/started"
                )
                place = len(frames) - 1 if fault.before else started + 1
                frames[place:place] = compose(pack, self.transport, [*map(asdict, fault.steps)], part="child")
        if self.ending == "interrupted":
            frames[-1]["params"]["turn"]["status"] = "interrupted"
        return frames[:-1] if self.ending == "dies" else frames

    def chunks(self, codex: str | None = None) -> list[bytes]:
        """The frames as the reads that a pipe might give, cut anywhere."""
        lines = (json.dumps(frame, ensure_ascii=False, separators=(",", ":")) for frame in self.frames(codex))
        data = "".join(f"{line}\n" for line in lines).encode()
        sizes = next((fault.sizes for fault in self.faults if isinstance(fault, Chunk)), (len(data),))
        if sizes:
            ends, sized = [0], cycle(sizes)
            while ends[-1] < len(data):
                ends.append(ends[-1] + next(sized))
        else:
            ends = [0, *(place for place, byte in enumerate(data) if byte & 0xC0 == 0x80), len(data)]
        return [data[start:end] for start, end in pairwise(ends)]


def _allow(request: Json) -> Json:
    if "permissions" in request["params"]:
        return {"permissions": request["params"]["permissions"]}
    return (
        {"action": "accept", "content": {}} if "elicitation" in request["method"] else {"decision": "accept"}
    )


def usage(choices: Choices) -> Usage:
    """Any slice may be empty."""

    def count() -> int:
        return choices.upto(choices.pick((9, 0, _MOST_TOKENS)))

    fresh, cached, written, visible, reasoning = (count() for _ in range(5))
    return Usage(1 + fresh + cached + written, cached, written, 1 + visible + reasoning, reasoning)


def _message(choices: Choices, phase: Literal["commentary", "final_answer"]) -> Say:
    said = texts.text(choices)
    return Say(said, choices.pick((None, phase)), texts.cuts(choices, said))


def _remark(choices: Choices) -> Step:
    return Think(texts.text(choices)) if choices.upto(1) else _message(choices, "commentary")


def _tool(choices: Choices, asking: bool) -> Step:
    kind = choices.pick(
        ("shell", "patch", "escalate", "mcp", "permissions") if asking else ("shell", "patch")
    )
    said = texts.text(choices)
    match kind:
        case "patch":
            return Patch(f"note-{choices.upto(999)}.txt", " ".join(said.split()) + "\n")
        case "mcp":
            return CallTool("logbook", "search", {"query": said}, said)
        case "permissions":
            return AskPermissions(said)
    return Shell(said, choices.pick((0, 1, 127)), escalate=kind == "escalate")


def _call(choices: Choices, asking: bool) -> list[Step]:
    """A model call that does not end the turn: it calls a tool, or its stream breaks off."""
    remarks = choices.some(_remark, 2)
    if choices.upto(2) == 2:
        return [*remarks, CutStream()]
    return [usage(choices), *remarks, _tool(choices, asking)]


def _child(choices: Choices, late: bool) -> Fault:
    steps = (Fail(),) if choices.upto(2) == 2 else (usage(choices), Say("The child thread is done."))
    return Play("terminal", steps, child=True, before=True) if late else Play("turn", steps, child=True)


def _chunking(choices: Choices) -> Fault:
    # One long write in each round keeps the number of writes, and so a run's time, small.
    small = choices.some(lambda each: 1 + each.upto(40), 2)
    return Chunk((*small, 700) if small else ())


def turn(
    choices: Choices,
    transport: Transport,
    *,
    endings: tuple[Ending, ...] = ("completes", "fails", "interrupted", "dies"),
    asking: bool = True,
    faulty: bool = True,
) -> GeneratedTurn:
    """With `asking` it has tools that need an approval or a server, and with `faulty` it has wire faults."""
    impossible = {"interrupted"} if transport is not APP_SERVER else set()
    impossible |= set() if faulty else {"interrupted", "dies"}
    ending = choices.pick([each for each in endings if each not in impossible])
    calls = choices.some(lambda each: _call(each, asking and transport is APP_SERVER), 4)
    faults = choices.some(_chunking, 1) if faulty else []
    if faulty and transport is APP_SERVER:
        faults += choices.some(lambda each: _child(each, late=bool(each.upto(1)) and ending != "dies"), 1)
    steps = [*(step for call in calls for step in call), *choices.some(_remark, 1)]
    if ending == "fails":
        steps.append(Fail(texts.text(choices), choices.pick(_CAUSES)))
    else:
        steps += [usage(choices), _message(choices, "final_answer")]
    if ending == "interrupted":
        faults.append(Edit("terminal", {"/params/turn/status": "interrupted"}))
    if ending == "dies":
        faults.append(Exit("terminal", choices.pick((0, 1, -9)), before=True))
    return GeneratedTurn(transport, tuple(steps), tuple(faults), ending)
