"""The stream family on ACP, which frames its messages as codex does."""

from ...faults import Edit, Insert
from ...model.scenario import Act
from ..acp.frames import acp_scenario, extend, notification, update
from . import draining, framing, prompts, unknown_events

FROM_THE_FUTURE = acp_scenario(
    "unknown-events",
    "The turn has notifications, kinds of update, fields and enum words that ACP does not have yet.",
    Act(
        faults=(
            Insert(
                "turn",
                (
                    notification("session/tide", height=4.2),
                    update("tide_update", height=4.2),
                    update("tool_call", toolCallId="call-90", title="Read the tides", kind="survey"),
                ),
            ),
            Edit("message", {"/params/update/wind": {"bearing": 270}}),
            Edit("terminal", {"/result/wind": {"bearing": 270}}),
        )
    ),
)

extend("stream.long-line", *framing.LONG_LINES)
extend("stream.split-utf8", framing.SPLIT_CHARACTERS)
extend("stream.locale", framing.LEGACY_LOCALE, edition=2)
extend("stream.line-separators", framing.RAW_SEPARATORS)
extend("stream.chunking", framing.SMALL_WRITES, framing.ONE_WRITE)
extend("stream.stderr-flood", framing.STDERR_FLOOD)
extend("stream.slow-reader", draining.SLOW_READER, edition=2)
extend("stream.junk-line", unknown_events.BANNER, unknown_events.NOT_OBJECTS)
extend("stream.junk-skipped", unknown_events.BANNER, unknown_events.NOT_OBJECTS, edition=2)
extend("stream.unknown-events", FROM_THE_FUTURE)
extend("stream.large-prompt", prompts.LARGE_PROMPT)
extend("stream.prompt-verbatim", prompts.DASH_PROMPT, prompts.SHELL_PROMPT)
