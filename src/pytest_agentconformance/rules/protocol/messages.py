"""Rules about the requests and notifications that a harness sends to app-server."""

from collections.abc import Iterator
from itertools import filterfalse

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE
from ...model.evidence import Evidence
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Frame
from ...model.rule import add_scenario, rule
from ...transcripts.schema import app_server_schema
from ...transcripts.shapes import Mismatch, spell
from ..exit.cancelling import CANCELLED
from .scenarios import ORDINARY_USE


def _messages(run: Evidence) -> list[Frame]:
    """What the harness sent to app-server. Its replies are left to the approval rules."""
    servers = {launch.launch for launch in run.launches if launch.transport is APP_SERVER}
    sent = [frame for frame in run.sent() if frame.launch in servers and frame.text.strip()]
    if not sent:
        raise NotExercised("the harness sent nothing to app-server")
    return [frame for frame in sent if not frame.is_reply]


def _error_in_reply(run: Evidence, request: Frame) -> str:
    errors = (reply.data.get("error") for reply in run.replies_to(request) if request.is_request)
    return next((str(error.get("message")) for error in errors if isinstance(error, dict)), "")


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


def _is_read_all_the_same(wrong: Mismatch) -> bool:
    """Codex takes a dynamic tool without the `type` that its schema asks for."""
    return (
        wrong.path[:2] == ("params", "dynamicTools")
        and wrong.path[3:] == ("type",)
        and wrong.got == "nothing"
    )


@rule("protocol.schema", must=EVERY_PROFILE, scenario=ORDINARY_USE, transports=[APP_SERVER])
def schema(run: Evidence) -> None:
    """Every message fits this release's schema, and uses experimental parts only after opting in.

    Codex answers a request that it cannot read with error -32600, and a line that is not JSON with silence.

    Fix: send what `codex app-server generate-json-schema` describes. For experimental methods and fields, set
    `capabilities.experimentalApi` in `initialize`.
    """
    protocol = app_server_schema(run.pack)
    for frame in _messages(run):
        if not frame.data:
            raise Broken("the harness sent a line that is not one JSON object", frame)
        for wrong in filterfalse(_is_read_all_the_same, protocol.mismatches(frame.data, "in")):
            if wrong.path == ("method",) and frame.event:
                raise Broken(f"the method {frame.event} is not in this release's schema", (frame, str(wrong)))
            raise Broken(
                f"{frame.event or 'a message'} does not fit the schema: "
                f"expected {wrong.expected} at {spell(wrong.path)}",
                (frame, str(wrong)),
                detail=f"got {wrong.got}",
            )
        if not _opted_in(run, frame.launch):
            for part in _experimental_parts(run, frame):
                raise Broken(
                    f"{frame.event}: {part} is experimental, and `initialize` did not opt in",
                    (frame, "needs experimentalApi"),
                )


@rule("protocol.handshake", must=EVERY_PROFILE, scenario=ORDINARY_USE, transports=[APP_SERVER])
def handshake(run: Evidence) -> None:
    """`initialize` is the first request on a connection and is sent once, and an interrupt carries both ids.

    Codex refuses a request that comes early or a second `initialize`. It also refuses a `turn/interrupt` that
    does not name the thread and its turn, so that the turn goes on running and spending.

    Fix: send `initialize` once for each process, and wait for its reply. Keep the turn's id from the reply to
    `turn/start`, and send `turn/interrupt` with `threadId` and `turnId`.
    """
    greeted: dict[int, Frame] = {}
    for frame in _messages(run):
        if frame.event == "initialize":
            if frame.launch in greeted and not _error_in_reply(run, greeted[frame.launch]):
                raise Broken("`initialize` was sent twice", greeted[frame.launch], (frame, "again"))
            greeted[frame.launch] = frame
        elif frame.is_request and frame.launch not in greeted:
            raise Broken(f"{frame.event} was sent before `initialize`", (frame, "too early"))


def _interrupt_names_the_turn(run: Evidence) -> None:
    run.require_fault("cancel")
    interrupts = run.sent("turn/interrupt")
    if not interrupts:
        raise NotApplicable("the harness cancels without `turn/interrupt`")
    for frame in interrupts:
        for name in ("threadId", "turnId"):
            if not frame.params.get(name):
                raise Broken(f"turn/interrupt has no `{name}`", (frame, "the turn goes on"))
    turn = run.require_turn()
    if not any((f.params["threadId"], f.params["turnId"]) == (turn.thread, turn.id) for f in interrupts):
        raise Broken("turn/interrupt does not name the running turn", *interrupts)


add_scenario("protocol.handshake", CANCELLED, judge=_interrupt_names_the_turn)


@rule("protocol.ignored-fields", should=EVERY_PROFILE, scenario=ORDINARY_USE, transports=[APP_SERVER])
def ignored_fields(run: Evidence) -> None:
    """No message has a field that codex silently ignores.

    Codex drops unknown params without a word. `approval_policy` in place of `approvalPolicy` looks right in a
    log, and the thread runs with the default policy.

    Fix: spell the field as this release's schema does, or remove it if the release no longer has it.
    """
    protocol = app_server_schema(run.pack)
    found = [(frame, field) for frame in _messages(run) for field in protocol.ignored_fields(frame.data)]
    if found:
        names = sorted({f"{frame.event} {field}" for frame, field in found})
        raise Broken(
            f"codex ignores {'; '.join(names)}",
            *((frame, f"{spell(field.path)} is ignored") for frame, field in found),
        )
