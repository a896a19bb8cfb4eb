"""A loaded thread, on either transport: its settings, its MCP servers and its record in the journal."""

from __future__ import annotations

import time

from ..codex_config import Thread
from ..codex_config.unmodelled import in_turn, not_modelled
from ..script import under_schema
from .host import Host
from .rollouts import Rollout, new_id
from .turn import Turn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..codex_config import Server
    from ..script import Json
    from ..templates import Gap, Templates
    from .process import Process


class LoadedThread(Host):
    def __init__(
        self,
        process: Process,
        templates: Templates,
        rollout: Rollout,
        params: Json,
        how: str,
        parent: LoadedThread | None = None,
    ) -> None:
        """Raises Refusal where codex would refuse the thread."""
        self.settings: Thread = (
            parent.settings if parent else Thread(process.call, params, rollout.saved, how)
        )
        if not parent and (granted := self.settings.grant_trust()):
            process.journal.write("wrote", path=granted)
        super().__init__(rollout.id, self.settings.cwd)
        self.tokens = rollout.tokens
        rollout.about.setdefault("dynamic_tools", params.get("dynamicTools") or [])
        self.dynamic_tools = rollout.about["dynamic_tools"]
        self.has_openai = self.settings.provider == "openai"
        self.compacts_at = self.settings.config.get("model_auto_compact_token_limit") or self.compacts_at
        #: For a subagent's thread, the turn that started it.
        self.root_turn: str | None = None
        self.rollout = rollout
        #: The connections that are sent its notifications, if they are still open.
        self.subscribers: set[int] = parent.subscribers if parent else set()
        self.status: Json = {"type": "idle"}
        self.effort = self.settings.effort
        self.uncached_before_turn = 0
        self._how = how
        self._process = process
        self._templates = templates
        self._started: set[str] = parent._started if parent else set()

    def open(self) -> list[Json]:
        """Start its MCP servers, and return the frames that tell of them."""
        frames = [
            frame for server in self.settings.servers if not server.lazy for frame in self._start(server)
        ]
        self.settings.require_servers()
        self._process.journal.write("thread", id=self.id, how=self._how, ephemeral=self.settings.ephemeral)
        self._process.report_gaps()
        return frames

    def _start(self, server: Server) -> list[Json]:
        self._started.add(server.name)
        journal_start(self._process, server)
        if self._templates.kind != "app-server":
            return []
        slots = self.slots() | {"SERVER": server.name, "MESSAGE": server.error, "ELAPSED_MS": 0}
        return self._templates.play("server.failed" if server.error else "server.ready", slots)

    def begin_turn(
        self, prompt: str, images: list[str], schema: object = None, review: Turn | None = None
    ) -> tuple[Turn, list[Json]]:
        """A new turn under the settings as they are now, and the steps that it plays."""
        settings = self.settings.settings(self._process.script.watched)
        self.cwd = settings["cwd"]
        claim = self._process.wire.claim(self.id, prompt, is_review=bool(review))
        turn = review or Turn(self._templates, self, new_id())
        self._process.journal.write(
            "turn",
            index=claim.index,
            thread=self.id,
            id=turn.id if self._templates.kind == "app-server" else "",
            prompt=prompt,
            instructions=self.settings.instructions,
            images=images,
            output_schema=schema,
            is_review=turn.is_review,
            settings=settings,
        )
        for what in in_turn(self._process.call, self.settings, [step["kind"] for step in claim.steps]):
            self._process.gap(not_modelled(what))
        self._process.report_gaps()
        self.uncached_before_turn = self.tokens.uncached
        self.rollout.about["preview"] = self.rollout.about["preview"] or prompt.strip()
        for kind in ("task_started", "turn_context", "prompt"):
            self._note(kind, {"TURN": turn.id, "TEXT": prompt, "ITEM": new_id()})
        self.save()
        variable = self.settings.config.get("model_providers", self.settings.provider, "env_key")
        if variable and not self._process.call.env.get(variable, "").strip():
            return turn, [{"kind": "fail", "cause": "missing-key", "message": variable}]
        return turn, under_schema(claim.steps, schema)

    def context_window(self) -> int | None:
        """A model has that of the longest name in codex's catalogue with which its own name begins."""
        windows = self._process.commands.get("context-windows") or {}
        model = self.settings.model.rpartition("/")[2]
        if (slug := max(filter(model.startswith, windows), key=len, default=None)) is None:
            return None
        window, most, percent = windows[slug]
        configured = self.settings.config.get("model_context_window")
        return int((min(configured, most or configured) if configured else window) * percent // 100)

    def log_tokens(self) -> None:
        if self.tokens.last:
            self._note("token_count", {})

    def log(self, kind: str, slots: Json) -> None:
        self._note(kind, slots)
        self.rollout.flush()

    def _note(self, kind: str, slots: Json) -> None:
        model = {"MODEL": self.settings.model, "PROVIDER": self.settings.provider}
        self.rollout.note(kind, self.slots() | model | {"WINDOW": self.context_window()} | slots)

    def model_warning(self) -> list[Json]:
        """The frames by which codex says that it does not know the model."""
        model = self.settings.model
        if model.rpartition("/")[2].startswith(tuple(self._process.commands.recorded("models"))):
            return []
        slots = {"MODEL": model, "ITEM": f"item_{self.count('item')}"}
        return self._templates.play("unknown-model", self.slots() | slots)

    def save(self) -> None:
        self.rollout.saved = self.settings.save()
        self.rollout.about |= {"cwd": self.cwd} | self.described()
        if not self.settings.ephemeral:
            self.rollout.save()

    def described(self) -> Json:
        """The members of the thread's description that follow from its settings."""
        return {
            "model": self.settings.model,
            "modelProvider": self.settings.provider,
            "reasoningEffort": self.effort,
        }

    def reply(self) -> Json:
        """The computed members of the reply that opens it."""
        return self.settings.reply() | self.described()

    def clock(self) -> float:
        return time.time()

    def count(self, what: str) -> int:
        if what != "request":
            return super().count(what)
        self._process.requests += 1
        return self._process.requests - 1

    def new_id(self) -> str:
        return new_id()

    def slots(self) -> Json:
        flag = "-c" if self.settings.config.get("allow_login_shell") is False else "-lc"
        return super().slots() | {"CODEX_HOME": self._process.call.codex_home, "SHELL_FLAG": flag}

    def decide(self, kind: str, step: Json) -> str:
        if kind == "patch":
            kind = self.settings.patch_kind(step["path"])
        action = self.settings.decide(kind, step.get("server"), step.get("tool"))
        # Exec starts what needs approval, and then turns its own request down.
        turned_down = self._templates.kind != "app-server" and self.settings.policy != "never"
        return "ask" if action == "refuse" and turned_down else action

    def command(self, step: Json) -> tuple[str, str]:
        command = self._process.script.command(step)
        if step["kind"] == "show-env":
            return command, "".join(f"{name}={value}\n" for name, value in self.settings.shell_env().items())
        return command, step["output"]

    def before_tool(self, step: Json) -> list[Json]:
        waiting = (
            s for s in self.settings.servers if s.name == step.get("server") and s.name not in self._started
        )
        return [frame for server in waiting for frame in self._start(server)]

    def new_child(self) -> LoadedThread | None:
        if "subagents" not in self.settings.settings()["tools"]:
            return None
        rollout = Rollout(self._process)
        rollout.about["originator"] = self.rollout.about.get("originator")
        return LoadedThread(self._process, self._templates, rollout, {}, "start", parent=self)

    def add_file(self, path: str, text: str) -> None:
        self._process.write(path, text)

    def gap(self, gap: Gap) -> None:
        self._process.gap(gap)


def journal_start(process: Process, server: Server) -> None:
    """Record a server's start as the stub MCP server would record its own."""
    if server.error:
        return
    is_stub = server.command == process.script.witness and server.args
    label, args = (server.args[0], server.args[1:]) if is_stub else (server.name, server.args)
    process.journal.write("server", label=label, args=args, env=server.env)
    if not is_stub:
        process.assume(f"takes the MCP server `{server.name}` to be ready without starting or reaching it")
