"""Rules about the requests and notifications that a harness sends to app-server."""

from collections.abc import Iterator
from typing import Any

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, Kind
from ...fake_servers.wire.dialects import dig
from ...model.evidence import Evidence
from ...model.expectations import expect_none
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import FaultFired, Frame
from ...model.rule import add_scenario, rule
from ...model.scenario import PLAIN
from ...transcripts.schema import IgnoredField, app_server_schema
from ...transcripts.shapes import Mismatch, spell
from ..exit.cancelling import CANCELLED
from .blame import misled_at, own_refusals, own_reply, was_cut_off
from .scenarios import ORDINARY_USE

#: How codex's refusal starts when it cannot read a request at all.
_UNREADABLE = "Invalid request"
_BAD_REQUEST = (-32600, -32602)


def _messages(run: Evidence) -> list[Frame]:
    """What the harness sent to app-server. Its replies are left to the approval rules."""
    servers = {launch.launch for launch in run.launches if launch.transport is APP_SERVER}
    sent = [frame for frame in run.sent() if frame.launch in servers and frame.text.strip()]
    if not sent:
        raise NotExercised("the harness sent nothing to app-server")
    until = misled_at(run)
    return [frame for frame in sent if not frame.is_reply and frame.at < until]


def _error_in_reply(run: Evidence, request: Frame) -> str:
    reply = own_reply(run, request)
    return str(dig(reply.data, "error", "message") or "") if reply else ""


def _is_obeyed(run: Evidence, request: Frame) -> bool:
    reply = own_reply(run, request)
    return reply is not None and "result" in reply.data


def _opted_in(run: Evidence, launch: int) -> bool:
    offers = (frame.params.get("capabilities") for frame in run.sent("initialize") if frame.launch == launch)
    return any(isinstance(offer, dict) and offer.get("experimentalApi") is True for offer in offers)


def _experimental_parts(run: Evidence, frame: Frame) -> Iterator[str]:
    experimental = run.pack.read("schema.json")["experimental"]
    if frame.event in experimental["methods"]:
        yield "the method"
    # Codex lets an experimental field through while it is null or false.
    yield from (f"`{name}`" for name in experimental["fields"].get(frame.event, ()) if frame.params.get(name))
    # The schema does not mark experimental variants of a stable field, but codex's refusal does.
    if "experimentalApi" in _error_in_reply(run, frame):
        yield "a value in it"


def _is_read_all_the_same(run: Evidence, frame: Frame, wrong: Mismatch) -> bool:
    """Whether codex takes what its schema does not describe."""
    if wrong.path == ("method",):
        # The pack has the list that codex gives when it refuses a method, which holds older ones too.
        return frame.is_request and frame.event in run.pack.read("clips/app-server.json")["methods"]
    experimental = run.pack.read("schema.json")["experimental"]["fields"].get(frame.event, ())
    if wrong.path[1:2] and wrong.path[1] in experimental:
        # The fake takes any value here, so its reply shows nothing. Real codex takes a tool with no `type`.
        return wrong.path[1] == "dynamicTools" and wrong.path[3:] == ("type",) and wrong.got == "nothing"
    return _is_obeyed(run, frame)


def _misfits(run: Evidence, frame: Frame) -> Iterator[Broken]:
    if not frame.data:
        if not was_cut_off(run, frame):
            yield Broken("the harness sent a line that is not one JSON object", frame)
        return
    mismatches = app_server_schema(run.pack).mismatches(frame.data, "in")
    mismatches = [wrong for wrong in mismatches if not _is_read_all_the_same(run, frame, wrong)]
    for wrong in mismatches:
        if wrong.path == ("method",) and frame.event:
            yield Broken(f"the method {frame.event} is not in this release's schema", (frame, str(wrong)))
        else:
            yield Broken(
                f"{frame.event or 'a message'} does not fit the schema: "
                f"expected {wrong.expected} at {spell(wrong.path)}",
                (frame, str(wrong)),
                detail=f"got {wrong.got}",
                facts=[f"{frame.event or 'a message'} does not fit the schema at {spell(wrong.path)}"],
            )
    if not _opted_in(run, frame.launch) and not _is_obeyed(run, frame):
        for part in _experimental_parts(run, frame):
            yield Broken(
                f"{frame.event}: {part} is experimental, and `initialize` did not opt in",
                (frame, "needs experimentalApi"),
            )
    if not mismatches and (error := _error_in_reply(run, frame)).startswith(_UNREADABLE):
        yield Broken(
            f"codex cannot read {frame.event}",
            (frame, "refused"),
            detail=error,
            formerly=f"the method {frame.event} is not in this release's schema",
        )


def _refused_start(run: Evidence) -> Iterator[Broken]:
    """An ordinary case asks for nothing that codex refuses, so the values are the harness's own."""
    if run.scenario != PLAIN.name or run.turns or own_refusals(run, "config") or any(_out_of_order(run)):
        return
    for frame in [frame for frame in _messages(run) if frame.event in ("thread/start", "turn/start")][-1:]:
        reply = own_reply(run, frame)
        if reply and dig(reply.data, "error", "code") in _BAD_REQUEST:
            yield Broken(
                f"codex refuses {frame.event}", (frame, "refused"), detail=_error_in_reply(run, frame)
            )


#: What codex refuses, it refuses in any scenario, so a wire fault elsewhere in the run makes it no less real.
_ON_EVERY_MESSAGE: dict[str, Any] = {
    "scenario": ORDINARY_USE,
    "transports": [APP_SERVER],
    "everywhere": True,
    "kind": Kind.DEFECT,
}


@rule("protocol.schema", must=EVERY_PROFILE, corrected=True, **_ON_EVERY_MESSAGE)
def schema(run: Evidence) -> None:
    """This release can read every message, and experimental parts are used only after opting in.

    Codex answers a request that it cannot read with error -32600, and a line that is not JSON with silence.
    What it answers although its schema leaves it out, such as `getAuthStatus`, is fine. A value that fits
    the schema counts if codex refuses to start the ordinary turn for it.

    Fix: send what `codex app-server generate-json-schema` describes. For experimental methods and fields, set
    `capabilities.experimentalApi` in `initialize`.
    """
    expect_none(run, (breach for frame in _messages(run) for breach in _misfits(run, frame)))
    expect_none(run, _refused_start(run))


def _out_of_order(run: Evidence) -> Iterator[Broken]:
    greeted: dict[tuple[int, int], Frame] = {}
    for frame in _messages(run):
        first = greeted.get(link := (frame.launch, frame.connection))
        if frame.event == "initialize":
            if first and not _may_greet_again(run, first, frame):
                yield Broken("`initialize` was sent twice", first, (frame, "again"))
            greeted[link] = frame
        elif frame.is_request and not first:
            yield Broken(f"{frame.event} was sent before `initialize`", (frame, "too early"))


def _may_greet_again(run: Evidence, first: Frame, second: Frame) -> bool:
    """Whether codex refused the first `initialize`, or a fault kept its reply from the harness."""
    reply = own_reply(run, first)
    unanswered = reply is None or reply.at > second.at
    held_up = any(fired.at < second.at for fired in run.all(FaultFired))
    return bool(_error_in_reply(run, first)) or (unanswered and held_up)


@rule("protocol.handshake", must=EVERY_PROFILE, corrected=[CANCELLED.name], **_ON_EVERY_MESSAGE)
def handshake(run: Evidence) -> None:
    """`initialize` is the first request on a connection and is sent once, and an interrupt reaches its turn.

    Codex refuses a request that comes early or a second `initialize`. It also refuses a `turn/interrupt` that
    lacks an id or names another turn, so that the turn goes on running and spending. An empty `turnId` stands
    for whichever turn is running.

    Fix: send `initialize` once on each connection, and wait for its reply. Keep the turn's id from the reply
    to `turn/start`, and send `turn/interrupt` with `threadId` and `turnId`.
    """
    expect_none(run, _out_of_order(run))


def _interrupt_names_the_turn(run: Evidence) -> None:
    run.require_fault("cancel")
    interrupts = run.sent("turn/interrupt")
    if not interrupts:
        raise NotApplicable("the harness cancels without `turn/interrupt`")
    missing = (
        Broken(f"turn/interrupt has no `{name}`", (frame, "the turn goes on"))
        for frame in interrupts
        for name in ("threadId", "turnId")
        if not isinstance(frame.params.get(name), str)
    )
    expect_none(run, missing)
    turn = run.require_turn()
    # A review is known by the id in `turn/started`, which is not the one in the reply.
    started = (dig(frame.params, "turn", "id") for frame in run.received("turn/started"))
    ids = [*started] if turn.is_review else [turn.id]
    # A harness may end codex before the reply, so only a refusal speaks against an empty id.
    if not any(
        frame.params["threadId"] == turn.thread
        and (frame.params["turnId"] in ids or not (frame.params["turnId"] or _error_in_reply(run, frame)))
        for frame in interrupts
    ):
        raise Broken("turn/interrupt does not name the running turn", *interrupts)


add_scenario("protocol.handshake", CANCELLED, judge=_interrupt_names_the_turn)


def _loses_a_setting(run: Evidence, frame: Frame, field: IgnoredField) -> bool:
    """Whether a field asks for something that this release has under another name or in another request."""
    table: Any = frame.data
    for step in field.path[:-1]:
        table = table[step]
    value = table[field.path[-1]]
    if field.meant in table:  # Both spellings are sent, for the sake of other releases.
        return False
    protocol, moved = app_server_schema(run.pack), {field.path[-1]: None}
    belongs_elsewhere = any(
        not protocol.ignored_fields({"id": 0, "method": method, "params": moved})
        for method in ("thread/start", "turn/start")
    )
    return value not in (None, "", [], {}) and (field.meant is not None or belongs_elsewhere)


@rule("protocol.ignored-fields", should=EVERY_PROFILE, **_ON_EVERY_MESSAGE)
def ignored_fields(run: Evidence) -> None:
    """No message has a field that codex silently ignores.

    Codex drops unknown params without a word. `approval_policy` in place of `approvalPolicy` looks right in a
    log, and the thread runs with the default policy. A field that is empty, is sent in the right spelling
    too, or has no counterpart in the release loses no setting, and counts as hardening.

    Fix: spell the field as this release's schema does, or remove it if the release no longer has it.
    """
    protocol = app_server_schema(run.pack)
    found = [(frame, field) for frame in _messages(run) for field in protocol.ignored_fields(frame.data)]
    if found:
        names = sorted({f"{frame.event} {field}" for frame, field in found})
        raise Broken(
            f"codex ignores {'; '.join(names)}",
            *((frame, f"{spell(field.path)} is ignored") for frame, field in found),
            facts=(f"codex ignores {frame.event} {spell(field.path)}" for frame, field in found),
            kind=None if any(_loses_a_setting(run, *each) for each in found) else Kind.HARDENING,
        )
