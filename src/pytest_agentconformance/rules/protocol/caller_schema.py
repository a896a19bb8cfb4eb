"""An output schema of the caller's that is valid, and that strict mode refuses as it is."""

from collections.abc import Iterator

from ..._base.values import Json
from ..._base.vocabulary import EVERY_PROFILE, SDK, Kind, Outcome
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_none
from ...model.findings import Broken, NotApplicable
from ...model.rule import rule
from ...model.scenario import Act, Scenario
from ...model.structured import last_message, schema_of, why_unfit
from .._shared.endings import expect_no_crash, terminal_events, turn_events
from .output_schema import parts_of, strict_mode_flaws

_TEXT: Json = {"type": "string"}


def _open(**members: Json) -> Json:
    return {"type": "object", "properties": members, "required": [*members]}


def _asking(name: str, about: str, schema: Json) -> Scenario:
    return Scenario(name, about, Act(case={"output_schema": schema}))


#: As generators write them. The model leaves a member that is called `warning` null if it may.
LOOSE = _asking(
    "loose-schema",
    "The case's schema has an optional member, and open objects in an array, a union and a definition.",
    _open(
        summary=_TEXT,
        ships={"type": "array", "items": _open(title=_TEXT, default={"type": "boolean"})},
        keeper={"anyOf": [_open(description=_TEXT), {"type": "null"}]},
        harbour={"$ref": "#/$defs/harbour"},
        warning=_TEXT,
    )
    | {"required": ["summary", "ships", "keeper", "harbour"], "$defs": {"harbour": _open(format=_TEXT)}},
)
WITH_MAP = _asking(
    "schema-with-a-map",
    "The case's schema has an object whose keys are free, which strict mode cannot express.",
    _open(summary=_TEXT, counts={"type": "object", "additionalProperties": {"type": "integer"}})
    | {"additionalProperties": False},
)
OF_A_LIST = _asking(
    "schema-of-a-list",
    "The case's schema is that of an array, and strict mode takes only an object at the top.",
    {"type": "array", "items": _open(title=_TEXT) | {"additionalProperties": False}},
)


def _names(schema: object) -> set[str]:
    members = (part.get("properties") for part in parts_of(schema))
    return {name for each in members if isinstance(each, dict) for name in each}


def _is_shut(part: Json) -> bool:
    return part.get("additionalProperties") is False and not part.get("properties")


def _damage(asked: object, sent: object) -> Iterator[str]:
    # A harness may send an envelope of its own, with the answer as a string in it.
    if len(_names(asked) & _names(sent)) > 1:
        yield from (f"the member {name!r} is lost" for name in sorted(_names(asked) - _names(sent)))
    if any(map(_is_shut, parts_of(sent))):
        yield "an object with free keys is closed, so that the model can only leave it empty"


def _breaches(run: Evidence, asked: object, sent: object) -> Iterator[Broken]:
    """What the rewriting breaks comes before what it leaves as the caller wrote it."""
    frames, callers = run.sent("turn/start")[-1:], strict_mode_flaws(asked)
    yield from (Broken(each, *frames) for each in _damage(asked, sent))
    for flaw in strict_mode_flaws(sent):
        if flaw not in callers or run.profile is not SDK:
            kind = Kind.HARDENING if flaw in callers else None
            yield Broken(f"strict mode refuses the rewritten schema: {flaw}", *frames, kind=kind)


@rule("protocol.caller-schema", should=EVERY_PROFILE, scenario=(LOOSE, WITH_MAP, OF_A_LIST), edition=2)
def caller_schema(run: Evidence) -> None:
    """A caller's schema that strict mode would refuse is rewritten without loss, or not sent.

    Pydantic and zod write optional members, open objects and maps. The real API answers each with a 400, and
    the mock model does not. An SDK may pass the schema on as it is.

    Fix: close every object, under `items`, `anyOf` and `$defs` too. Make optional members required and
    nullable, and drop their nulls from the answer. A map has no strict form: refuse it before the turn, or
    put the schema in the prompt and validate the answer. Wrap an array in an object, and unwrap the answer.
    """
    expect_no_crash(run)
    asked, sent = run.case["output_schema"], schema_of(run)
    frames = run.sent("turn/start")[-1:]
    if sent is None:
        if run.outcome is Outcome.SUCCESS and why_unfit(last_message(run) or "", asked):
            raise Broken("the schema is dropped, and an answer that does not fit it is a success", *frames)
    elif sent == asked:
        if run.profile is SDK:
            raise NotApplicable("an SDK may leave the schema to its caller")
        message = "the schema is passed on, though strict mode refuses it"
        raise Broken(message, *frames, detail=strict_mode_flaws(sent)[0], kind=Kind.HARDENING)
    else:
        expect_none(run, _breaches(run, asked, sent))
        keeps_form = _names(asked) == _names(sent) and run.scenario == LOOSE.name
        if keeps_form and terminal_events(run, "completed") and run.outcome is not Outcome.SUCCESS:
            message = "an answer that fits the rewritten schema is refused"
            raise Broken(message, *turn_events(run, "message")[-1:], detail=excerpt(run.reason))
