"""The tools that a request offers the model, and the calls that steps make to them."""

from __future__ import annotations

import re

from ..quick import dumps
from ..script import JUSTIFICATION, plan_entries
from ..tables import dig

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ..script import Json

SHELLS = ("exec_command", "shell_command")
LONGEST_WAIT_MS = 600_000
_NAMESPACE_LIST = re.compile(r"^(.*[Dd]eferred tool namespaces):\n((?:- .*\n)+)", re.MULTILINE)
OPTIONS = [
    {"label": "First", "description": "The first option."},
    {"label": "Second", "description": "The second option."},
]


class Offer:
    """`agents` is the namespace of the subagent tools, for a request that does not list them."""

    def __init__(self, body: Json, agents: str | None = None) -> None:
        extra = [item for item in body.get("input") or () if item.get("type") == "additional_tools"]
        # After a change of model the history still holds the last model's `additional_tools`.
        tools = [*_flattened(body)] or [tool for holder in extra for tool in _flattened(holder)]
        self._direct = {tool.get("name") or tool["type"]: tool.get("description") or "" for tool in tools}
        self._namespaces = {tool.get("name"): tool.get("namespace") for tool in tools}
        self._agents = agents
        #: The older subagent tools know a subagent by the id that they return, and the newer by a name.
        self._names_agents = any(
            tool.get("name") == "spawn_agent" and dig(tool, "parameters", "properties", "task_name")
            for tool in tools
        )
        self._history = body.get("input") or ()
        #: The default models reach most tools only from JavaScript, and its tool's description lists them.
        self._scripted = {part.partition("`")[0] for part in self._direct.get("exec", "").split("### `")[1:]}

    def __contains__(self, name: str) -> bool:
        return name in self._direct or name in self._scripted

    def kinds(self) -> list[str]:
        """Which of `shell` and `subagents` the model has."""
        # Deferred tools show only by their namespace, which older releases describe in the search tool.
        named = [*self._deferred_namespaces(), self._direct.get("tool_search", "")]
        deferred = any(re.search("multi[-_]agent", text, re.IGNORECASE) for text in named)
        subagents = deferred or any(name.endswith("spawn_agent") for name in (*self._direct, *self._scripted))
        return ["shell"] * any(name in self for name in SHELLS) + ["subagents"] * subagents

    def _deferred_namespaces(self) -> set[str]:
        """Codex lists them in a message, and in later ones those that have been added or removed."""
        messages = (item.get("content") or () for item in self._history if item.get("role") == "developer")
        texts = (part.get("text", "") for content in messages for part in content)
        present: set[str] = set()
        for heading, lines in (found for text in texts for found in _NAMESPACE_LIST.findall(text)):
            names = set(re.findall(r"^- (\w+)", lines, re.MULTILINE))
            present = present - names if heading.startswith("Removed") else present | names
        return present

    def call(self, command: Callable[[Json], str], step: Json, call_id: str) -> Json:
        """The output item by which the model takes a tool step."""
        name, argument = self._name_and_argument(command, step)
        namespace = self._namespace(name, step)
        if "exec" in self._direct and name not in self._direct and (namespace or name in self._scripted):
            function = f"{namespace}__{name}" if namespace else name
            name, argument = "exec", f"text(await tools.{function}({dumps(argument)}))"
        if isinstance(argument, str):
            return {"type": "custom_tool_call", "name": name, "input": argument, "call_id": call_id}
        item = {"type": "function_call", "name": name, "arguments": dumps(argument), "call_id": call_id}
        return item | {"namespace": namespace} if namespace else item

    def _namespace(self, name: str, step: Json) -> str | None:
        match step["kind"]:
            case "call-tool":
                return "mcp__" + _identifier(step["server"])
            case "subagent" | "await-subagent":
                return self._namespaces.get(name, self._agents)
            case "call-dynamic-tool":
                spaces = (it.removesuffix(f"__{name}") for it in self._scripted if it.endswith(f"__{name}"))
                return self._namespaces.get(name) or next(spaces, None)
        return None

    def _subagent_call(self, step: Json) -> tuple[str, Json]:
        is_older = not self._names_agents
        if step["kind"] == "subagent":
            number = sum(item.get("name") == "spawn_agent" for item in self._history) + 1
            named = {} if is_older else {"task_name": f"helper_{number}", "fork_turns": "none"}
            return "spawn_agent", {"message": step["task"], **named}
        outputs = "".join(str(item.get("output")) for item in self._history)
        targets = {"targets": re.findall(r'"agent_id": ?"([\w-]+)"', outputs)[-1:]} if is_older else {}
        return "wait_agent", {"timeout_ms": LONGEST_WAIT_MS, **targets}

    def _name_and_argument(self, command: Callable[[Json], str], step: Json) -> tuple[str, Json | str]:
        match step["kind"]:
            case "patch":
                added = "".join(f"+{line}\n" for line in step["text"].removesuffix("\n").split("\n"))
                patch = f"*** Begin Patch\n*** Add File: {step['path']}\n{added}*** End Patch"
                if "apply_patch" in self:
                    return "apply_patch", patch
                # A model that codex does not know has no such tool. Codex catches this command instead.
                return self._shell_call(f"apply_patch <<'EOF'\n{patch}\nEOF")
            case "call-tool":
                return _identifier(step["tool"]), step["arguments"]
            case "call-dynamic-tool":
                return step["tool"], step["arguments"]
            case "subagent" | "await-subagent":
                return self._subagent_call(step)
            case "plan":
                return "update_plan", {"explanation": step["explanation"], "plan": plan_entries(step)}
            case "ask-permissions":
                wanted = {"network": {"enabled": True}}
                return "request_permissions", {"reason": step["reason"], "permissions": wanted}
            case "ask-user":
                asked = {
                    "id": "choice",
                    "header": "Question",
                    "question": step["question"],
                    "options": OPTIONS,
                }
                return "request_user_input", {"questions": [asked]}
        return self._shell_call(command(step), step.get("escalate", False))

    def _shell_call(self, command: str, escalates: bool = False) -> tuple[str, Json]:
        shell = next((name for name in SHELLS if name in self), SHELLS[0])
        arguments = {"cmd" if shell == "exec_command" else "command": command}
        if escalates:
            arguments |= {"sandbox_permissions": "require_escalated", "justification": JUSTIFICATION}
        return shell, arguments


def _flattened(holder: Json) -> Iterator[Json]:
    for tool in holder.get("tools") or ():
        if tool.get("type") == "namespace":
            yield from (member | {"namespace": tool.get("name")} for member in _flattened(tool))
        else:
            yield tool


def _identifier(name: str) -> str:
    return "".join(letter if letter.isascii() and letter.isalnum() else "_" for letter in name)
