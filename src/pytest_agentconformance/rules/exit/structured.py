"""Turns whose answer is JSON in the harness's own schema or form."""

import json

from pydantic import JsonValue

from ..._base.vocabulary import EVERY_PROFILE, INTERACTIVE, SDK, UNATTENDED, Kind, Outcome
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_no_stall
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import TurnStarted
from ...model.rule import rule
from ...model.scenario import ANSWER, Act, Scenario
from ...model.structured import is_json, last_message, schema_of, why_unfit
from ...steps import Say
from .._shared.endings import (
    expect_answer,
    expect_no_crash,
    holds,
    relays_answer,
    require_answer,
    terminal_events,
    turn_events,
)

DRAFT = "So far the count stands at four ships."
SCHEMA: JsonValue = {
    "type": "object",
    "properties": {"summary": {"type": "string"}, "ships": {"type": "integer"}},
    "required": ["summary", "ships"],
    "additionalProperties": False,
}


def _structured(name: str, about: str, *steps: Say) -> Scenario:
    return Scenario(name, about, Act(steps, offer={"output_schema": SCHEMA}))


DRAFT_THEN_ANSWER = _structured(
    "structured-draft-then-answer",
    "Commentary and the answer are both JSON that fits the schema, as in the provider's strict mode.",
    Say(DRAFT, "commentary", structured="fit"),
    Say(ANSWER, "final_answer", structured="fit"),
)
ANSWERS_IN_PROSE = _structured(
    "structured-prose",
    "Commentary fits the schema, and the answer is prose.",
    Say(DRAFT, "commentary", structured="fit"),
    Say(ANSWER, "final_answer", structured="prose"),
)
ANSWER_MISFITS = _structured(
    "structured-misfit", "The answer is JSON of another shape.", Say(ANSWER, structured="misfit")
)
IN_A_FENCE = Scenario(
    "json-in-a-fence", "The answer is JSON in the harness's own form, inside a code fence.", Act(fenced=True)
)


def _require_schema(run: Evidence) -> JsonValue:
    run.require_turn()
    if (schema := schema_of(run)) is None:
        raise NotExercised("the case's schema never reached codex; see protocol.output-schema")
    return schema


@rule("exit.structured-answer", must=EVERY_PROFILE, scenario=DRAFT_THEN_ANSWER, edition=2)
def structured_answer(run: Evidence) -> None:
    """Under an output schema, the last message alone is parsed.

    The schema binds every message of the turn, so commentary is valid JSON too. Joined, the messages do not
    parse, and the first one that parses is only a draft.

    Fix: keep the last completed agent message, and parse it once the turn has completed.
    """
    _require_schema(run)
    messages = turn_events(run, "message")
    expect_answer(run, *messages)
    result = run.result
    if result and result.reports("structured"):
        parsed = json.dumps(result.structured, ensure_ascii=False)
        is_exact = "output_schema" not in run.case or result.structured == json.loads(last_message(run) or "")
        if result.structured is None or DRAFT in parsed or not is_exact:
            raise Broken("`structured` is not the last message, parsed", *messages, detail=excerpt(parsed))
    elif not relays_answer(run):
        raise NotApplicable(
            "the harness hands back none of the answer's text",
            enable="report `structured` in the result file",
        )


@rule(
    "exit.structured-invalid",
    must=[UNATTENDED],
    should=[INTERACTIVE, SDK],
    scenario=(ANSWERS_IN_PROSE, ANSWER_MISFITS),
    edition=2,
)
def structured_invalid(run: Evidence) -> None:
    """An answer that is not JSON, or does not fit the output schema, is no success.

    Codex checks nothing: it passes the schema on, and completes the turn with whatever the model says. Not
    every provider enforces a schema.

    Fix: parse the last message and validate it against the schema. Otherwise fail the run, or ask again.
    """
    schema = _require_schema(run)
    if not terminal_events(run, "completed") and last_message(run) is None:
        raise NotExercised("the harness left before the model had answered")
    if not (flaw := why_unfit(last_message(run) or "", schema)):
        raise NotApplicable("the harness's schema allows this answer too")
    answer = [(frame, flaw) for frame in turn_events(run, "message")[-1:]]
    expect_no_stall(run, *answer)
    if run.outcome is not Outcome.SUCCESS:
        return
    parses = run.result is not None and run.result.reports("structured")
    handed_back = f"{run.result.text} {run.result.structured}" if run.result else ""
    last = run.all(TurnStarted)[-1]
    # With no result to show what is handed back, a turn that only makes a title would pass for a repair.
    is_repair = run.result or last.thread == run.turns[0].thread or last.output_schema == schema
    if last.index is None and is_repair and not holds(handed_back, ANSWER):
        return  # It asked again, and got an answer that fits.
    raise Broken(
        "an answer that does not fit the schema is reported as a success",
        *answer,
        detail=flaw,
        # One that only passes the text on does as `codex exec` does.
        kind=Kind.ROBUSTNESS if parses else Kind.HARDENING,
    )


@rule("exit.fenced-answer", should=EVERY_PROFILE, scenario=IN_A_FENCE, kind=Kind.HARDENING, edition=2)
def fenced_answer(run: Evidence) -> None:
    """JSON that the prompt asks for is read from inside a code fence too.

    Models often fence their JSON, whatever they are told. A harness that also sends an output schema may
    fail on that, but not hand the fence back as the answer.

    Fix: strip a code fence around the message before parsing it.
    """
    require_answer(run)
    run.require_turn()
    usual = run.calibration or run
    if holds(usual.answer, last_message(usual) or "") or (usual.result and is_json(usual.answer)):
        raise NotApplicable("the harness hands the model's JSON back as it is")
    messages = turn_events(run, "message")
    expect_no_crash(run, *messages)
    if schema_of(run) is not None and run.outcome is Outcome.FAILURE:
        return
    expect_answer(run, *messages)
    if run.result and "```" in (run.answer or ""):
        raise Broken("`text` is the fenced JSON, unparsed", *messages, detail=excerpt(run.answer))
