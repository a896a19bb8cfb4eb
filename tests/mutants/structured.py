"""Mutants and variants for structured output."""

import json
from contextlib import suppress

from pytest_agentconformance.reference.driver import Driver
from pytest_agentconformance.reference.exec import ExecHarness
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
        super().say(text)


@mutant("exit.structured-answer", on=APP_SERVER)
class ParsesJoinedMessages(Turn):
    def say(self, text):
        super().say(self.text + text if "output_schema" in self.case else text)


@mutant("exit.structured-invalid", on=APP_SERVER)
class OnlyParses(Reader):
    def fits(self, value, schema):
        return True


class OwnSchema(Harness):
    """Asks for JSON of its own accord."""

    schema = SCHEMA

    def start(self, case, handler=None):
        return super().start(case | {"output_schema": self.schema}, handler)


class TakesAnySchema(Reader):
    def is_strict(self):
        return True


@mutant("protocol.output-schema", on=EXEC, without={"output-schema"}, parts=(TakesAnySchema,))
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


@mutant("protocol.caller-schema", on=EXEC)
class PassesAnySchemaOn(TakesAnySchema):
    pass


class Rewrites(Harness):
    """Closes objects that name their members, and so still refuses a map."""

    def start(self, case, handler=None):
        changes = {"output_schema": self.closed(case["output_schema"])} if "output_schema" in case else {}
        return super().start(case | changes, handler)

    def closed(self, part):
        if not isinstance(part, dict):
            return list(map(self.closed, part)) if isinstance(part, list) else part
        part = {key: self.closed(value) for key, value in part.items() if self.keeps(key)}
        if not self.closes(part):
            return part
        members = {
            name: member if name in part["required"] else {"anyOf": [member, {"type": "null"}]}
            for name, member in part.get("properties", {}).items()
        }
        return part | {"properties": members, "required": [*members], "additionalProperties": False}

    def keeps(self, key):
        return True

    def closes(self, part):
        return "properties" in part


@variant(passes={"protocol.caller-schema"}, on=APP_SERVER)
class RewritesSchema(Rewrites):
    pass


@mutant("protocol.caller-schema", on=APP_SERVER, sweep=True)
class ClosesMaps(Rewrites):
    def closes(self, part):
        return part.get("type") == "object"


@mutant("protocol.caller-schema", on=EXEC, sweep=True)
class StripsMembersNamedLikeKeywords(Rewrites):
    def keeps(self, key):
        return key not in ("title", "default")


JSON_FORM = {"answer": '{"reply": "{answer}"}'}


@mutant("exit.fenced-answer", on=EXEC, config=JSON_FORM)
class ReadsBareJson(Turn):
    def say(self, text):
        with suppress(ValueError, KeyError, TypeError):
            text = json.loads(self.unwrapped(text))["reply"]
        super().say(text)

    def unwrapped(self, text):
        return text


@variant(passes={"exit.fenced-answer"}, on=EXEC, config=JSON_FORM)
class ReadsFencedJson(ReadsBareJson):
    def unwrapped(self, text):
        return text.removeprefix("```json").removesuffix("```")


@mutant("exit.crash", sweep=True)
class TakesAnyJsonThatFits(ExecHarness):
    def died(self, turn, process):
        if "output_schema" in turn.case and turn.text:
            self.succeed(turn)
        super().died(turn, process)
