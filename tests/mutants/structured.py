"""Mutants and variants for structured output."""

import json
from contextlib import suppress

from pytest_agentconformance.reference.driver import Driver
from pytest_agentconformance.reference.harness import Harness
from pytest_agentconformance.reference.structured import Reader
from pytest_agentconformance.reference.turn import Turn

from . import APP_SERVER, EXEC, mutant, variant

RULES = {"exit.structured-answer", "exit.structured-invalid", "protocol.output-schema"}
SCHEMA = {
    "type": "object",
    "properties": {"title": {"type": "string"}, "summary": {"type": "string"}},
    "required": ["title", "summary"],
    "additionalProperties": False,
}


@mutant("exit.structured-answer", also={"exit.structured-invalid"}, on=EXEC)
class TakesFirstThatParses(Turn):
    def say(self, text):
        with suppress(ValueError):
            text = json.dumps(json.loads(self.text))
        self.text = text


@mutant("exit.structured-answer", on=APP_SERVER)
class ParsesJoinedMessages(Turn):
    def say(self, text):
        self.text = self.text + text if "output_schema" in self.case else text


@mutant("exit.structured-invalid", on=APP_SERVER)
class OnlyParses(Reader):
    def fits(self, value, schema):
        return True


class OwnSchema(Harness):
    """Asks for JSON of its own accord."""

    schema = SCHEMA

    def start(self, case, handler=None):
        return super().start(case | {"output_schema": self.schema}, handler)


@mutant("protocol.output-schema", on=EXEC, without={"output-schema"})
class HasOptionalMember(OwnSchema):
    schema = SCHEMA | {"required": ["summary"]}


@variant(passes=RULES | {"exit.success", "exit.final-answer"}, on=EXEC, without={"output-schema"})
class AsksForJsonUnbidden(OwnSchema):
    pass


@variant(passes={"exit.structured-invalid"}, on=APP_SERVER)
class AsksAgain(Driver):
    def run(self):
        result = super().run()
        return super().run() if "does not fit" in (result["error"] or "") else result
