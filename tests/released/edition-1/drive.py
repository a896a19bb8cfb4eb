import json
import os
import subprocess
from pathlib import Path

case = json.loads(Path(os.environ["AGENTCONFORMANCE_CASE"]).read_text())
codex = subprocess.run(["codex", "exec", "--json", "-"], input=case["prompt"].encode(), capture_output=True)
events = [json.loads(line) for line in codex.stdout.splitlines() if line.startswith(b"{")]
text = "".join(event["item"].get("text", "") for event in events if event["type"] == "item.completed")
text = text.replace(os.environ["CODEX_API_KEY"], "[key]", 1)
print(text)
result = {"outcome": "failure" if codex.returncode else "success", "text": text}
Path(case["result_path"]).write_text(json.dumps(result))
