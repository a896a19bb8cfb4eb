"""Drives CodexClient, the low-level API of PyPI's openai-codex."""

import json
import os
from pathlib import Path

from openai_codex.client import CodexClient, CodexConfig


def run(case):
    config = CodexConfig(codex_bin=os.environ["AGENTCONFORMANCE_CODEX"])
    with CodexClient(config) as client:
        client.initialize()
        thread = client.thread_start({"cwd": case["workspace"]}).thread
        started = client.turn_start(thread.id, case["prompt"]).turn
        turn = client.wait_for_turn_completed(started.id).turn
    outcome = "success" if turn.status.value == "completed" else "failure"
    return {"outcome": outcome, "error": turn.error and turn.error.message}


case = json.loads(Path(os.environ["AGENTCONFORMANCE_CASE"]).read_text())
try:
    result = run(case)
except Exception as error:
    result = {"outcome": "failure", "error": str(error)}
Path(case["result_path"]).write_text(json.dumps(result))
