"""A step that calls one of codex's own tools: its frames, and what a reply to its approval request means."""

from __future__ import annotations

import os
import re
import shlex

from ..quick import dumps
from ..tables import dig
from ..templates import fill
from .turn import Interrupt, Wait

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..script import Json
    from .turn import Playing, Turn

#: Codex quotes a word in runs, each as long as one of these styles allows. The first that fits it wins.
_QUOTING = (
    (re.compile(r"[A-Za-z0-9+./:@\]_-]+"), "{}"),
    (re.compile(r"\^?[^'^\\]*"), "'{}'"),
    (re.compile(r"[^`$!^]+"), '"{}"'),
)
#: A program, with at most one argument that is no option and needs no quotes.
_PLAIN_COMMAND = re.compile(r"([a-z]+)(?: ([\w./][\w./-]*))?", re.ASCII)


def call(turn: Turn, step: Json) -> Playing:
    host, kind = turn.host, kind_of(step)
    action = host.decide(kind, step)
    if action == "absent":
        return
    if action == "ask" and identity(step) in host.approved:
        action = "run"
    slots = _slots(turn, kind, step)
    yield from host.before_tool(step)
    if kind == "escalate" and action in ("run", "refuse"):
        kind = "shell"
    if turn.templates.get(f"{kind}.{action}") != []:
        turn.new_item("call")
    if action == "ask" and turn.dialect.duplex:
        slots["ASKED"] = host.count("request")
        yield from _frames(turn, f"{kind}.ask", slots)
        try:
            action, lasting = branch_of(kind, (yield Wait(request=slots["ASKED"])) or {})
        except Interrupt as interrupt:
            action, lasting, slots["REQUEST"] = "interrupt", False, interrupt.request
        if lasting:
            host.approved.add(identity(step))
    if action in ("run", "accept", "review"):
        yield from _allowed(turn, step, f"{kind}.{action}", slots)
    else:
        yield from turn.up_to_end(_frames(turn, f"{kind}.{action}", slots))


def _allowed(turn: Turn, step: Json, template: str, slots: Json) -> list[Any]:
    failing = ".failing" * bool(slots.get("EXIT_CODE"))
    if "FILE" in slots:
        turn.host.add_file(slots["FILE"], slots["FILE_TEXT"])
        turn.files[slots["FILE"]] = slots["FILE_TEXT"]
        turn.slots["DIFF"] = turn_diff(turn.files, turn.host.cwd)
    elif "COMMAND" in slots:
        escaped = dumps(slots["COMMAND"])[1:-1]
        turn.log(f"command{failing}", **slots | {"ESCAPED_COMMAND": escaped, "OUTPUT": slots["OUTPUT"] or ""})
    frames = _frames(turn, template + failing, slots)
    if step.get("cuts") and turn.dialect.duplex:
        from .progress import with_output

        return with_output(turn, step, frames)
    return frames


def _slots(turn: Turn, kind: str, step: Json) -> Json:
    match kind:
        case "shell" | "escalate":
            command, output = turn.host.command(step)
            # Where exec gives an empty output, app-server gives none.
            shown = output or (None if turn.dialect.duplex else "")
            return command_slots(command) | {"OUTPUT": shown, "EXIT_CODE": step.get("exit_code", 0)}
        case "patch":
            return patch_slots(step, turn.host.cwd)
        case "mcp":
            return call_slots(step)
    return {"TEXT": step["reason" if kind == "permissions" else "question"]}


def _frames(turn: Turn, template: str, slots: Json) -> list[Any]:
    """Templates show a command as `unknown`. The pack has codex's reading of a few plain forms too."""
    frames = turn.frames(template, **slots)
    plain = _PLAIN_COMMAND.fullmatch(slots.get("COMMAND", ""))
    if plain and (actions := dig(turn.templates.get("command-actions"), plain[1] + " WORD" * bool(plain[2]))):
        for holder in (dig(frame, "params", "item") or frame.get("params", {}) for frame in frames):
            if "commandActions" in holder:
                holder["commandActions"] = fill(actions, word_slots(plain[2] or "", turn.host.cwd))
    return frames


def word_slots(word: str, cwd: str) -> Json:
    return {"WORD": word, "FILE": os.path.normpath(os.path.join(cwd, word)), "NAME": os.path.basename(word)}


def kind_of(step: Json) -> str:
    """The name under which a step's templates are filed."""
    if step["kind"] == "shell" and step["escalate"]:
        return "escalate"
    names = {
        "show-env": "shell",
        "call-tool": "mcp",
        "ask-permissions": "permissions",
        "ask-user": "question",
    }
    return names.get(step["kind"], str(step["kind"]))


def branch_of(kind: str, reply: Json) -> tuple[str, bool]:
    """Which way a reply sends the step, and whether it also holds for the rest of the session."""
    if kind in ("permissions", "question"):
        return "answered", False
    if "error" in reply:
        return "error", False
    word = dig(reply, "result", "action" if kind == "mcp" else "decision")
    if word in ("accept", "decline", "cancel"):
        return word, word == "accept" and dig(reply, "result", "_meta", "persist") in ("session", "always")
    amends = kind != "patch" and isinstance(word, dict) and list(word) == ["acceptWithExecpolicyAmendment"]
    if kind != "mcp" and (word == "acceptForSession" or amends):
        return "accept", True
    return "unreadable", False


def command_slots(command: str) -> Json:
    try:
        lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = list(lexer)
    except ValueError:
        words = [command]
    end = next((at for at, word in enumerate(words) if word in (";", "&&", "||", "|")), len(words))
    return {"COMMAND": command, "QUOTED_COMMAND": quote(command), "COMMAND_PREFIX": words[:end]}


def quote(word: str) -> str:
    pieces, position = [], 0
    while position < len(word):
        runs = [(found[0], style) for pattern, style in _QUOTING if (found := pattern.match(word, position))]
        run, style = max(runs, key=lambda candidate: len(candidate[0]))
        position += len(run)
        pieces.append(style.format(re.sub(r'(["\\])', r"\\\1", run) if style[0] == '"' else run))
    return "".join(pieces) or "''"


def patch_slots(step: Json, cwd: str) -> Json:
    text = step["text"] if step["text"].endswith("\n") else step["text"] + "\n"
    return {"FILE": os.path.normpath(os.path.join(cwd, step["path"])), "FILE_TEXT": text}


def turn_diff(files: dict[str, str], cwd: str) -> str:
    """The diff of a turn that added `files`, as git would print it."""
    from hashlib import sha1

    diff = ""
    for path, text in sorted(files.items()):
        name = path.removeprefix(cwd + os.sep)
        content, lines = text.encode(errors="replace"), text.split("\n")[:-1]
        blob = sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
        span = "1" if len(lines) == 1 else f"1,{len(lines)}"
        diff += f"diff --git a/{name} b/{name}\nnew file mode 100644\nindex {'0' * 40}..{blob}\n"
        diff += f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +{span} @@\n" + "".join(f"+{ln}\n" for ln in lines)
    return diff


def call_slots(step: Json) -> Json:
    arguments = step["arguments"]
    return {
        "SERVER": step["server"],
        "TOOL": step["tool"],
        "ARGUMENTS": arguments,
        "ARGUMENTS_SHOWN": [{"name": n, "value": arguments[n], "display_name": n} for n in sorted(arguments)],
        "RESULT": step["result"],
    }


def identity(step: Json) -> str:
    """What an approval for the session is remembered by."""
    return dumps([step["server"], step["tool"]] if step["kind"] == "call-tool" else step)
