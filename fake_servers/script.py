"""The script of an act: what the kit asks of a stand-in, and which turn plays which steps.

A harness may start more turns than the case has: one for a title, a retry after a failure, perhaps in another
process. So each new turn *claims* its steps. The kit puts a nonce in each prompt of the case, and a turn
whose prompt holds one gets that turn's steps, unless another has played them. Any other is a side turn, and
gets a harmless answer. If the harness passes no prompt on, there are no nonces, and turns are played in
order.

Processes agree through a file for each of the act's turns, in the stage's `state` folder:

| The file                  | The turn              | A new turn with its nonce                   |
|---------------------------|-----------------------|---------------------------------------------|
| is missing                | has never run         | plays it                                    |
| is locked                 | is running            | is a side turn                              |
| starts with `completed`   | has succeeded         | is a side turn                              |
| holds traits and a prompt | failed, or codex died | plays it again if it is a retry             |

The lock is `flock`, so a stand-in that is killed releases it. After a failure both a retry and a side turn
may quote the prompt. A retry repeats it exactly, or else has the same *traits* as the first try: a turn that
makes a title mostly runs on an ephemeral thread or with an output schema.
"""

from __future__ import annotations

import _thread
import fcntl
import os
import time

from .quick import dumps, loads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

FORMAT = 1
TOOL_STEPS = (
    *("shell", "show-env", "patch", "call-tool", "ask-permissions", "ask-user", "plan"),
    *("call-dynamic-tool", "subagent", "await-subagent"),
)
#: With these the model ends its call without a tool, and asks to be called again.
BREAK_STEPS = ("await-steer", "fill-context")
#: How long the model takes over a compaction that the harness asked for.
COMPACTION_S = 1.0
DEFAULT_USAGE = {"input": 1000, "cached": 400, "cache_write": 100, "output": 50, "reasoning": 10}
SIDE_ANSWER = "Noted."
SIDE_STEPS: list[Json] = [
    {"kind": "say", "text": SIDE_ANSWER, "phase": None, "cuts": [], "repeat": 1, "structured": "fit"}
]
#: Longer output is read from a file, since the system limits the length of one argument.
LONGEST_INLINE_OUTPUT = 4096
#: Codex sends no delta for what a command prints at once, and one for all that it reads together.
PIECE_S = 0.3
#: A claim's file holds its first turn's traits and prompt, until this overwrites their start.
COMPLETED = b"completed"
WATCH_INTERVAL_S = 1.0
#: Why the model says that a command must leave the sandbox.
JUSTIFICATION = "This needs to run outside the sandbox."


class Call:
    """One model call: its steps without `usage` and `rate-limits` ones, its tokens and its limits."""

    def __init__(self) -> None:
        self.steps: list[Json] = []
        self.usage: Json = DEFAULT_USAGE
        self.limits: Json | None = None


def model_calls(steps: list[Json]) -> list[Call]:
    """Group a turn's steps. Codex calls the model again after a tool, so the last call may be empty."""
    calls = [Call()]
    for step in steps:
        if step["kind"] == "usage":
            calls[-1].usage = step
            continue
        if step["kind"] == "rate-limits":
            calls[-1].limits = step
            continue
        calls[-1].steps.append(step)
        if step["kind"] in ("fail", "hang"):
            break
        if step["kind"] == "fill-context":
            calls[-1].usage = calls[-1].usage | {"input": step["tokens"]}
        if step["kind"] == "subagent":
            calls.append(Call())
            calls[-1].steps.append({"kind": "await-subagent"})
        if step["kind"] in (*TOOL_STEPS, *BREAK_STEPS, "cut-stream"):
            calls.append(Call())
    for place, call in enumerate(calls[1:]):
        call.limits = call.limits or calls[place].limits
    return calls


def deltas(say: Json) -> list[str]:
    """The pieces in which a `say` step is streamed. Joined, they are its message."""
    return pieces(say["text"] * say["repeat"], say["cuts"])


def pieces(text: str, cuts: list[int]) -> list[str]:
    ends = sorted({cut for cut in cuts if 0 < cut < len(text)} | {len(text)})
    return [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def plan_entries(plan: Json) -> list[Json]:
    """A `plan` step's steps as the model gives them. The first that is not done is in progress."""
    statuses = ["completed"] * plan["done"] + ["in_progress"] + ["pending"] * len(plan["steps"])
    return [{"step": step, "status": status} for step, status in zip(plan["steps"], statuses, strict=False)]


def review_prompt(target: Json) -> str:
    """The harness's own words in a review. For a target without any, codex writes the prompt."""
    return str(target.get("instructions") or "")


def under_schema(steps: list[Json], schema: object) -> list[Json]:
    """The steps as the model takes them in a turn with this output schema, or with None in one without."""
    if schema is None:
        return steps
    from .structured import shaped

    return shaped(steps, schema)


class Claim:
    """A turn's right to play steps. `index` is its place in the act, or None for a side turn."""

    def __init__(self, index: int | None, steps: list[Json], lock: int | None = None) -> None:
        self.index = index
        self.steps = steps
        self._lock = lock

    def release(self, completed: bool = False) -> None:
        """End the turn. Unless it completed, the next turn that carries its nonce plays it again."""
        lock, self._lock = self._lock, None
        if lock is not None:
            if completed:
                os.pwrite(lock, COMPLETED, 0)
            os.close(lock)


class Script:
    def __init__(self, path: str, data: Json) -> None:
        self.path = path
        #: The whole file, for the keys that only one player reads.
        self.data = data
        self.scenario: str = data["scenario"]
        self.codex: str = data["codex"]
        self.player: str = data["player"]
        self.pack: str = data.get("pack") or ""
        self.stage: str = data["stage"]
        self.journal: str = data["journal"]
        self.state: str = data["state"]
        self.witness: str = data.get("witness") or ""
        self.watched: list[list[str]] = data.get("watched") or []
        self.turns: list[Json] = data["turns"]
        self.faults: list[Json] = data["faults"]

    def claim(self, prompt: str, traits: str = "") -> Claim:
        """Decide what a new turn plays."""
        # A harness may quote earlier prompts, so a turn that has never run goes first.
        for index in sorted(self._carried(prompt), key=self._has_run):
            if (lock := self._lock(index, prompt, traits)) is not None:
                return Claim(index, self.turns[index]["steps"], lock)
        in_order = [index for index, turn in enumerate(self.turns) if not turn["nonce"]]
        for index in in_order:
            try:
                os.close(os.open(self._claim_path(index), os.O_CREAT | os.O_EXCL, 0o600))
            except FileExistsError:
                if index != in_order[-1]:
                    continue
            return Claim(index, self.turns[index]["steps"])
        return Claim(None, SIDE_STEPS)

    def would_claim(self, prompt: str, traits: str = "") -> bool:
        """Whether a turn that started now would be one of the act's."""
        for index in self._carried(prompt):
            if not self._has_run(index):
                return True
            if (lock := self._lock(index, prompt, traits)) is not None:
                os.close(lock)
                return True
        return any(not turn["nonce"] for turn in self.turns)

    def _carried(self, prompt: str) -> list[int]:
        return [
            index
            for index, turn in enumerate(self.turns)
            if turn["nonce"] and turn["nonce"] in prompt and not any(it in prompt for it in turn["unless"])
        ]

    def _has_run(self, index: int) -> bool:
        return os.path.exists(self._claim_path(index))

    def _lock(self, index: int, prompt: str, traits: str) -> int | None:
        """The lock on a turn, unless it is running, has completed, or this is no retry of it."""
        lock = os.open(self._claim_path(index), os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            first = os.read(lock, os.fstat(lock).st_size)
            if not first:
                os.write(lock, dumps([traits, prompt]).encode())
                return lock
            if not first.startswith(COMPLETED):
                first_traits, first_prompt = loads(first)
                if traits == first_traits or prompt == first_prompt:
                    return lock
        except BlockingIOError:
            pass
        os.close(lock)
        return None

    def _claim_path(self, index: int) -> str:
        return os.path.join(self.state, f"claim-{self.data['act'].replace(os.sep, '-')}-{index}")

    def command(self, step: Json) -> str:
        """The shell command of a `shell` or `show-env` step."""
        if step["kind"] == "show-env":
            return "env"
        if step["command"] is not None:
            return str(step["command"])
        output = step["output"]
        if step.get("cuts"):
            files = (_quoted(self._keep(piece.encode())) for piece in pieces(output, step["cuts"]))
            command = "; ".join(f"sleep {PIECE_S}; cat {file}" for file in files)
        elif len(output) > LONGEST_INLINE_OUTPUT or "\0" in output:
            command = f"cat {_quoted(self._keep(output.encode()))}"
        else:
            command = f"printf %s {_quoted(output)}"
        return f"{command}; exit {step['exit_code']}" if step["exit_code"] else command

    def _keep(self, content: bytes) -> str:
        import zlib

        path = os.path.join(self.state, f"output-{zlib.crc32(content):08x}")
        with open(f"{path}.{os.getpid()}", "wb") as draft:
            draft.write(content)
        os.replace(draft.name, path)
        return path

    def exit_with_stage(self) -> None:
        """End this process once its stage is gone, or the process named as the script's `owner`."""
        _thread.start_new_thread(self._watch, ())

    def _watch(self) -> None:
        while True:
            time.sleep(WATCH_INTERVAL_S)
            try:
                os.stat(self.state)
                if self.data.get("owner"):
                    os.kill(self.data["owner"], 0)
            except (FileNotFoundError, ProcessLookupError):
                os._exit(1)
            except PermissionError:
                pass  # Both are there, and a sandbox hides them.


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"


def load(path: str) -> Script:
    with open(path, "rb") as file:
        data = loads(file.read())
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise ValueError(f"not a script of format {FORMAT}")
    return Script(path, data)
