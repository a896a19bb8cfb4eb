"""Generated turns: whole, legal, and each with its right answer."""

import json
from dataclasses import asdict, dataclass
from itertools import cycle, pairwise
from typing import Literal, get_args

from hypothesis import strategies as st

from .._base.values import Json
from .._base.vocabulary import APP_SERVER, Outcome, Transport
from ..faults import Chunk, Edit, Exit, Fault, Play
from ..model.pack import find_pack
from ..rules._shared.generated.steps import ANSWERS, CHILDREN, CHUNKS, EXIT_CODES, NOTES, REMARKS, usages
from ..rules._shared.generated.texts import texts
from ..steps import AskPermissions, CallTool, CutStream, Fail, Say, Shell, Step, Usage

Ending = Literal["completes", "fails", "interrupted", "dies"]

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
        from ..fake_servers.codex.compose import compose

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


@st.composite
def _calls(draw: st.DrawFn, asking: bool) -> list[Step]:
    """A model call that does not end the turn: it calls a tool, or its stream breaks off."""
    remarks = draw(st.lists(REMARKS, max_size=2))
    if draw(st.integers(0, 2)) == 2:
        return [*remarks, CutStream()]
    said, code = draw(texts()), draw(EXIT_CODES)
    tools: list[Step] = [Shell(said, code)]
    if asking:
        search = CallTool("logbook", "search", {"query": said}, said)
        tools += [Shell(said, code, escalate=True), search, AskPermissions(said)]
    return [draw(usages()), *remarks, draw(st.sampled_from(tools) | NOTES)]


@st.composite
def any_turn(draw: st.DrawFn, transport: Transport) -> GeneratedTurn:
    is_duplex = transport is APP_SERVER
    ending = draw(st.sampled_from([each for each in get_args(Ending) if each != "interrupted" or is_duplex]))
    calls = draw(st.lists(_calls(is_duplex), max_size=4))
    steps = [*(step for call in calls for step in call), *draw(st.lists(REMARKS, max_size=1))]
    faults: list[Fault] = [*draw(st.lists(CHUNKS, max_size=1))]
    if is_duplex:
        faults += [
            child for child in draw(st.lists(CHILDREN, max_size=1)) if ending != "dies" or not child.before
        ]
    if ending == "fails":
        steps.append(Fail(draw(texts()), draw(st.sampled_from(_CAUSES))))
    else:
        steps += [draw(usages()), draw(ANSWERS)]
    if ending == "interrupted":
        faults.append(Edit("terminal", {"/params/turn/status": "interrupted"}))
    if ending == "dies":
        faults.append(Exit("terminal", draw(st.sampled_from((0, 1, -9))), before=True))
    return GeneratedTurn(transport, tuple(steps), tuple(faults), ending)
