"""What harnesses ask of codex beside turns: their own commands, feedback, features and the models."""

import json
from typing import Any

from ..._base.values import Json
from ...fake_servers.codex.tools import word_slots
from ...steps import Shell
from ..client import named, prompt_for
from ..probes.stage import MODEL
from ..recorder import Recorder
from .samples import TEXT
from .turns import body_of, keep

_VARIABLE = "SAMPLE_VARIABLE"
_PROVIDER = (
    f'[model_providers.own]\nname = "own"\nbase_url = "http://127.0.0.1:9/v1"\nenv_key = "{_VARIABLE}"\n'
)
#: Longer texts in the catalogue are the models' instructions, a megabyte in all.
_LONGEST_TEXT = 300
_READS = ("cat WORD", "head WORD", "tail WORD", "ls", "rg WORD")
_WORD = "sample-folder/sample-name"


def methods(recorder: Recorder) -> None:
    recorder.topic = "utilities"
    known = recorder.pack.read("schema.json")["client_requests"]
    # An upload goes to a fixed host, for which no mock can stand in. So only its refusal is recorded.
    client = recorder.connect("-c", "feedback.enabled=false")
    echo = {"command": ["echo", TEXT], "sandboxPolicy": {"type": "dangerFullAccess"}}
    features = dict.fromkeys(recorder.pack.behaviours["features"], False)
    for name, params in {
        "command/exec": echo,
        "command/exec.streamed": echo | {"processId": "sample-process", "streamStdoutStderr": True},
        "experimentalFeature/enablement/set": {"enablement": features},
        "feedback/upload.disabled": {"classification": "bug", "includeLogs": False},
    }.items():
        if (method := name.partition(".")[0]) in known:
            own = [it for it in client.call(method, params) if it.get("method", method).startswith(method)]
            recorder.keep("discovery", name, own, OUTPUT=f"{TEXT}\n")
    client.close()


def command_actions(recorder: Recorder) -> None:
    """How codex describes commands that only read. Each is declined, so none has to work."""
    recorder.topic = "actions"
    recorder.script({"reads": [Shell(escalate=True, command=it.replace("WORD", _WORD)) for it in _READS]})
    client = recorder.connect()
    client.start_thread(approvalPolicy="on-request", sandbox="read-only")
    frames = client.run_turn("reads", {"result": {"decision": "decline"}})
    asked = (it["params"] for it in filter(named("item/commandExecution/requestApproval"), frames))
    actions = {form: params["commandActions"] for form, params in zip(_READS, asked, strict=True)}
    recorder.keep(
        "app-server", "command-actions", actions, **word_slots(_WORD, str(recorder.stage.workspace))
    )
    client.close()


def models(recorder: Recorder) -> None:
    recorder.topic = "models"
    output = recorder.run("debug", "models")
    recorder.forget()
    if output.exit == 0:
        catalogue = _without_long_texts(json.loads("".join(output.stdout)))
        recorder.keep("catalogue", "debug models", catalogue)
        members = ("context_window", "max_context_window", "effective_context_window_percent")
        windows = {model["slug"]: [model.get(it) for it in members] for model in catalogue["models"]}
        # A model that codex does not know has the window of the one that plays the recordings.
        recorder.keep(
            "commands", "context-windows", windows | {"": windows.get(MODEL) or min(windows.values())}
        )


def _without_long_texts(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_long_texts(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_without_long_texts(item) for item in value]
    return "" if isinstance(value, str) and len(value) > _LONGEST_TEXT else value


def missing_key(recorder: Recorder) -> None:
    """A turn whose provider takes its key from a variable that is not set."""
    recorder.topic = "missing-key"
    recorder.configure(_PROVIDER)
    options = ("-c", 'model_provider="own"', "-c", 'approval_policy="never"')
    client = recorder.connect(*options)
    client.start_thread()
    keep(recorder, client, "fail.missing-key", body_of(client.run_turn("first")), MESSAGE=_VARIABLE)
    client.close()
    events: list[Json] = [*map(json.loads, recorder.run("exec", "--json", *options, "-", stdin="?").stdout)]
    start = [event["type"] for event in events].index("turn.started")
    recorder.keep("exec", "fail.missing-key", events[start + 1 :], MESSAGE=_VARIABLE)
    lines = recorder.run("exec", *options, "-", stdin=prompt_for("text")).stderr
    recorder.keep(
        "exec-text", "fail.missing-key", lines[lines.index(prompt_for("text")) + 1 :], MESSAGE=_VARIABLE
    )
