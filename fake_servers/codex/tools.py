"""What a tool step looks like in codex's frames, and what a reply to its approval request means."""

from __future__ import annotations

import os
import re
import shlex

from ..quick import dumps
from ..tables import dig

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json

#: Codex quotes a word in runs, each as long as one of these styles allows. The first that fits it wins.
_QUOTING = (
    (re.compile(r"[A-Za-z0-9+./:@\]_-]+"), "{}"),
    (re.compile(r"\^?[^'^\\]*"), "'{}'"),
    (re.compile(r"[^`$!^]+"), '"{}"'),
)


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
