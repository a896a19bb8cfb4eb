"""The acp family, on the form of what a client sends."""

from collections.abc import Iterator

from ..._base.vocabulary import ACP, EVERY_PROFILE, Kind
from ...model.evidence import Evidence
from ...model.expectations import expect_none
from ...model.findings import Broken, NotExercised
from ...model.journal import Frame
from ...model.rule import rule
from ...model.scenario import PLAIN
from ...transcripts.acp_stream import acp_schema
from ...transcripts.shapes import spell
from ..protocol.blame import misled_at, was_cut_off


def _misfits(run: Evidence, frame: Frame) -> Iterator[Broken]:
    if not frame.data:
        if not was_cut_off(run, frame):
            yield Broken("the client sent a line that is not one JSON object", frame)
        return
    if frame.data.get("jsonrpc") != "2.0":
        yield Broken('a message lacks `"jsonrpc": "2.0"`', frame)
    # Replies have rules of their own. Agents keep methods that the schema has dropped or does not have yet.
    for wrong in () if frame.is_reply else acp_schema().mismatches(frame.data, "in"):
        if wrong.path != ("method",) or not frame.event:
            yield Broken(
                f"{frame.event or 'a message'} does not fit ACP's schema at {spell(wrong.path)}",
                (frame, str(wrong)),
                detail=f"expected {wrong.expected}, got {wrong.got}",
            )


@rule(
    "acp.valid-messages",
    must=EVERY_PROFILE,
    scenario=PLAIN,
    transports=[ACP],
    edition=2,
    everywhere=True,
    kind=Kind.DEFECT,
)
def valid_messages(run: Evidence) -> None:
    """A client writes nothing to the agent but JSON-RPC 2.0 messages that fit ACP's schema.

    The specification requires it, and how much an agent forgives differs from one to the next.

    Fix: write one JSON object a line, with `"jsonrpc": "2.0"`, and with the params that ACP's schema gives
    for its method. `session/cancel` is a notification, and has no `id`.
    """
    until = misled_at(run)
    sent = [frame for frame in run.sent() if frame.text.strip() and frame.at < until]
    if not sent:
        raise NotExercised("the client sent nothing to the agent")
    expect_none(run, (breach for frame in sent for breach in _misfits(run, frame)))
