"""Drives the high-level API of PyPI's openai-codex, which runs `codex app-server`."""

import json
import os
from pathlib import Path

from openai_codex import Codex, CodexConfig, Sandbox

SANDBOXES = {
    "read-only": Sandbox.read_only,
    "workspace-write": Sandbox.workspace_write,
    "danger-full-access": Sandbox.full_access,
}


def run(case):
    session, sandbox = case.get("session"), SANDBOXES.get(case.get("sandbox"))
    options = {"cwd": case["workspace"], "model": case.get("model"), "sandbox": sandbox}
    with Codex(CodexConfig(codex_bin=os.environ["AGENTCONFORMANCE_CODEX"])) as codex:
        thread = codex.thread_resume(session, **options) if session else codex.thread_start(**options)
        turn = thread.run(case["prompt"])
    outcome = "success" if turn.status.value == "completed" else "cancelled"
    result = {"outcome": outcome, "text": turn.final_response or "", "session": thread.id}
    # The SDK gives the thread's total, which is the turn's own on a new thread only.
    if turn.usage and not session:
        total = turn.usage.total
        result["usage"] = {
            "input": total.input_tokens,
            "cached": total.cached_input_tokens,
            "output": total.output_tokens,
            "input_includes_cache": True,
        }
    return result


case = json.loads(Path(os.environ["AGENTCONFORMANCE_CASE"]).read_text())
try:
    result = run(case)
except Exception as error:
    result = {"outcome": "failure", "error": str(error)}
Path(case["result_path"]).write_text(json.dumps(result))
