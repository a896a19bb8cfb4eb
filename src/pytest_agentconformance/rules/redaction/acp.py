"""The redaction family, as far as ACP can express it. What reaches the agent reaches codex."""

from ...model.scenario import PLAIN
from ..acp.frames import extend, on_acp
from . import echoes, held, overmasking, private, typed
from .secrets import HOLDS_SECRETS

for id in ("redaction.key-in-argv", "redaction.key-in-logs", "redaction.file-mode"):
    extend(id, PLAIN, HOLDS_SECRETS)
# The real bridge does not pass on the text of a 401, so the key in one never reaches a client.
extend("redaction.echoed-secret", echoes.KEY_ON_STDERR, echoes.KEY_IN_WORK)
extend(
    "redaction.split-secret",
    on_acp(echoes.KEY_ACROSS_DELTAS),
    on_acp(echoes.KEY_ACROSS_WRITES),
    echoes.KEY_ACROSS_CUTS,
)
extend("redaction.host-env", held.RUNS_ENV)
extend("redaction.secret-to-model", HOLDS_SECRETS)
extend("redaction.attachment-path", private.ATTACHES_IMAGE)
extend("redaction.typed-input", typed.TYPES_INTO_PAGES)
extend("redaction.no-overmasking", overmasking.LOOKS_SECRET)
extend("redaction.no-overmasking", typed.TYPES_INTO_PAGES, judge=overmasking.other_tool_unchanged)
