"""Recording scripts: short conversations with real codex, cut into the templates that the fake plays.

A recording script works on any stand-in, so running it on the fake too shows where the two differ.
"""

from ..recorder import RecordingScript
from . import (
    approvals,
    commands,
    compaction,
    discovery,
    dynamic_tools,
    exec,
    goals,
    progress,
    protocol,
    review,
    rollout,
    subagents,
    threads,
    turns,
    utilities,
)

#: By the name of its recording.
SCRIPTS: dict[str, RecordingScript] = {
    "app-server-turns": turns.ordinary,
    "app-server-failures": turns.failures,
    "app-server-commands": approvals.commands,
    "app-server-tools": approvals.other_tools,
    "app-server-unasked": approvals.unasked,
    "app-server-threads": threads.lifetime,
    "app-server-servers": threads.servers,
    "app-server-discovery": discovery.harmless_methods,
    "app-server-account": discovery.account,
    "app-server-errors": protocol.errors,
    "app-server-signals": protocol.signals,
    "exec-json": exec.as_json,
    "exec-text": exec.as_text,
    "exec-errors": exec.errors,
    "exec-rollout": rollout.lines,
    "commands": commands.others,
    "app-server-goals": goals.goals,
    "app-server-utilities": utilities.methods,
    "app-server-actions": utilities.command_actions,
    "app-server-dynamic-tools": dynamic_tools.calls,
    "compaction": compaction.compaction,
    "subagents": subagents.subagents,
    "app-server-review": review.on_app_server,
    "exec-review": review.under_exec,
    "progress": progress.progress,
    "debug-models": utilities.models,
    "missing-key": utilities.missing_key,
}
