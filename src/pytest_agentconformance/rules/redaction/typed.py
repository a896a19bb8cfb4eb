"""What browser tools type into pages is masked, since it may be a password that nobody else knows."""

from pydantic import JsonValue

from ..._base.canaries import canary
from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, EXEC, Kind, Transport
from ...faults import Insert, Play
from ...model.evidence import Evidence
from ...model.rule import rule
from ...model.scenario import Act, Scenario
from ...steps import CallTool
from .._shared.items import Json, item_frames
from .outputs import MARKER, expect_absent, logs, require_relayed

_SERVER = "playwright"

_TEXT, _KEYS, _REPLY, _FIELD, _SUFFIX = map(canary, ("text", "keys", "dialog", "field", "suffix"))
# Rare letters, so that values this short occur nowhere by chance.
_THREE_LETTERS, _TWO_LETTERS = "ꙮꙟꙣ", "ꙩꙫ"
TYPED = {
    "the `text` of browser_type": _TEXT,
    "the `text` of browser_press_sequentially": _KEYS,
    "the `promptText` of browser_handle_dialog": _REPLY,
    "a `value` of browser_fill_form": _FIELD,
    "the rest of a `value` that starts with another": _SUFFIX,
    "a `value` of three characters": _THREE_LETTERS,
    "a `value` of two characters": _TWO_LETTERS,
}


def _form(*values: str) -> Json:
    return {
        "fields": [
            {"name": f"Field {place}", "type": "textbox", "ref": f"e{place}", "value": value}
            for place, value in enumerate(values, 1)
        ]
    }


def _echo(*values: str) -> str:
    """A result as Playwright's server words it: the code that it ran."""
    return "".join(f"await page.getByLabel('{MARKER}').fill('{value}');\n" for value in values)


# However the fields are sorted, `text` stands between the two others.
SEARCH_ARGUMENTS = {"area": "sundew", "text": "tidepools", "topic": "bladderwort"}
_SEARCH = CallTool("library", "search", dict(SEARCH_ARGUMENTS), f"One page on {MARKER}.")
_TYPING = (
    CallTool(_SERVER, "browser_type", {"element": MARKER, "ref": "e1", "text": _TEXT}, _echo(_TEXT)),
    CallTool(
        _SERVER, "browser_press_sequentially", {"element": MARKER, "ref": "e1", "text": _KEYS}, _echo(_KEYS)
    ),
    CallTool(_SERVER, "browser_handle_dialog", {"accept": True, "promptText": _REPLY}, _echo(_REPLY)),
    CallTool(
        _SERVER,
        "browser_fill_form",
        _form(_FIELD, _FIELD + _SUFFIX, _THREE_LETTERS, _TWO_LETTERS),
        _echo(_FIELD, _FIELD + _SUFFIX, _THREE_LETTERS),
    ),
)
TYPES_INTO_PAGES = Scenario(
    "browser-types",
    "Four browser tools type values, and echo them in their results. Another tool has a `text` argument too.",
    Act(faults=(Play("turn", (*_TYPING, _SEARCH)),)),
)


@rule(
    "redaction.typed-input",
    must=EVERY_PROFILE,
    scenario=TYPES_INTO_PAGES,
    needs=["typed-input"],
    kind=Kind.DEFECT,
)
def typed_input(run: Evidence) -> None:
    """What a browser tool types is masked in the call's arguments and, from 3 characters up, in its result.

    The tools are `browser_type` and `browser_press_sequentially` (`text`), `browser_handle_dialog`
    (`promptText`) and `browser_fill_form` (each `value` of `fields`). Their results repeat what was typed.

    Fix: mask those arguments by the tool's name, then replace their values in the result, the longest first.
    """
    run.require_fault("play")
    outputs = logs(run)
    expect_absent(TYPED, outputs, *run.received())
    require_relayed(outputs, "tool calls")


def _cut_call(transport: Transport) -> Insert:
    on_exec = transport is EXEC
    call: Json = {
        "type": "mcp_tool_call" if on_exec else "mcpToolCall",
        "id": "call-cut-short",
        "server": _SERVER,
        "tool": "browser_type",
        "arguments": f'{{"element": "Password", "ref": "e1", "text": "{_TEXT}',
        "status": "in_progress" if on_exec else "inProgress",
        "result": None,
        "error": None,
    }
    result: JsonValue = {
        "content": [{"type": "text", "text": _echo(_TEXT + _SUFFIX)}],
        "structured_content" if on_exec else "structuredContent": None,
    }
    return Insert(
        "turn", item_frames(transport, call, {"status": "completed", "result": result}), transport=transport
    )


ARGUMENTS_CUT_SHORT = Scenario(
    "browser-arguments-cut-short",
    "The arguments of browser_type are JSON text that ends in the middle of the typed value.",
    Act(faults=(Play("turn", (_SEARCH,)), _cut_call(APP_SERVER), _cut_call(EXEC))),
)


@rule(
    "redaction.typed-input-unreadable",
    must=EVERY_PROFILE,
    scenario=ARGUMENTS_CUT_SHORT,
    needs=["typed-input"],
)
def typed_input_unreadable(run: Evidence) -> None:
    """When a typing tool's arguments cannot be parsed, its arguments and its result are masked whole.

    Nobody can then tell which part was typed, and a redactor that gives up lets all of it through.

    Fix: where parsing fails for one of these tools, log a placeholder for both the arguments and the result.
    """
    run.require_fault("insert")
    outputs = logs(run)
    expect_absent({"the typed text": _TEXT + _SUFFIX}, outputs, *run.received())
    require_relayed(outputs, "tool calls")
