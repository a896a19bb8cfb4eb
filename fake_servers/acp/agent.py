"""Answering an ACP client's requests."""

from __future__ import annotations

import os
import time

from ..tables import dig
from ..templates import fill
from ..wire.stdio import parse
from .sessions import Session, new_id
from .turns import Turn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from ..script import Json, Script
    from ..wire import Wire
    from .templates import Templates

ATTACHMENTS = ("image", "resource_link")
REOPENING = ("session/load", "session/resume")
#: The sandbox of each mode that is not named after its own.
SANDBOXES = {"agent": "workspace-write", "agent-full-access": "danger-full-access"}


def _listed(table: object, name: str) -> list[object]:
    return found if isinstance(found := dig(table, name), list) else []


class Refusal(Exception):
    """The request is refused. The argument says what is unknown: its `method`, `session` or `params`."""


class Agent:
    def __init__(self, script: Script, wire: Wire, templates: Templates) -> None:
        self._script = script
        self._wire = wire
        self._templates = templates
        self._sessions: dict[str, Session] = {}
        #: The latest turn of each session.
        self._turns: dict[str, Turn] = {}
        wire.asks = self._asks
        wire.play = self._play

    def _asks(self, kind: str, session: str) -> bool:
        return (
            session in self._sessions
            and kind in self._templates.asks[self._sessions[session].choices["mode"]]
        )

    def _play(self, steps: list[Json], _child: bool, session: str, _turn: str) -> list[Json]:
        return self._turns[session].items(steps) if session in self._turns else []

    def take(self, line: str) -> None:
        message = parse(line)
        method, params = message.get("method"), message.get("params")
        if method is None:
            for turn in self._turns.values():
                turn.take_reply(message)
        elif "id" in message:
            try:
                self._serve(message["id"], str(method), params if isinstance(params, dict) else {})
            except Refusal as refusal:
                values = {"ID": message["id"], "METHOD": method, "SESSION": dig(params, "sessionId")}
                self._wire.send(fill(self._templates.refusals[refusal.args[0]], values))
        elif method == "session/cancel":
            self._cancel(str(dig(params, "sessionId")))

    def _serve(self, id: object, method: str, params: Json) -> None:
        if method not in self._templates.required and method not in self._templates.replies:
            raise Refusal("method")
        if any(params.get(name) is None for name in self._templates.required.get(method, ())):
            raise Refusal("params")
        if method == "session/prompt":
            self._prompt(id, self._session(params), params["prompt"])
        elif method not in self._templates.replies:
            self._gap(method)
        elif method == "session/new" or method in REOPENING:
            self._reply(id, method, self._open(method, params))
        elif method == "session/list":
            self._list(id)
        elif method.startswith("session/"):
            self._reply(id, method, self._change(method, params))
        else:
            self._reply(id, method, None)

    def _gap(self, what: str) -> NoReturn:
        self._wire.journal.write("gap", message=f"the fake ACP agent has no recording of {what}")
        raise Refusal("method")

    def _reply(self, id: object, method: str, session: Session | None) -> None:
        values = {"ID": id} | ({"SESSION": session.id, "CWD": session.cwd} if session else {})
        for frame in fill(self._templates.replies[method], values):
            self._wire.send(session.shown_in(frame) if session else frame)

    def _session(self, params: Json) -> Session:
        if session := self._sessions.get(str(params.get("sessionId"))):
            return session
        raise Refusal("session")

    def _open(self, method: str, params: Json) -> Session:
        reopening = method in REOPENING
        id = str(params["sessionId"]) if reopening else new_id()
        session = Session(self._script, self._templates, id, os.path.abspath(str(params["cwd"])))
        history = session.history()
        if reopening and not history:
            raise Refusal("session")
        self._sessions[id] = session
        self._wire.journal.write("thread", id=id, how="resume" if reopening else "start")
        for server in _listed(params, "mcpServers"):
            self._note_server(server)
        for kind, text in history if method == "session/load" else ():
            values = {"SESSION": id, "ITEM": new_id(), "PROMPT": text, "TEXT": text}
            self._wire.send(fill(self._templates.history[kind][0], values))
        return session

    def _note_server(self, server: object) -> None:
        """Journal a server as it would report its own start."""
        args = [str(each) for each in _listed(server, "args")]
        is_stub = dig(server, "command") == self._script.witness and args
        label = args.pop(0) if is_stub else str(dig(server, "name"))
        env = {str(dig(each, "name")): str(dig(each, "value")) for each in _listed(server, "env")}
        self._wire.journal.write("server", label=label, args=args, env=env)

    def _change(self, method: str, params: Json) -> Session:
        session = self._session(params)
        if method == "session/close":
            self._cancel(session.id)
            return self._sessions.pop(session.id)
        # Such an id ends in the reasoning effort, in brackets.
        model, _, effort = str(params.get("modelId")).removesuffix("]").partition("[")
        option, value = {
            "session/set_mode": ("mode", params.get("modeId")),
            "session/set_model": ("model", model),
        }.get(method, (params.get("configId"), params.get("value")))
        if not session.choose(option, value):
            raise Refusal("params")
        session.choose("reasoning_effort", effort)
        return session

    def _list(self, id: object) -> None:
        result = self._templates.result("session/list")
        now = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())
        result["sessions"] = [
            fill(
                result["sessions"][0],
                {"SESSION": each.id, "CWD": each.cwd, "PROMPT": history[0][1], "NOW": now},
            )
            for each in self._sessions.values()
            if (history := each.history())
        ]
        self._wire.send(dict(self._wire.dialect.envelope) | {"id": id, "result": result})

    def _prompt(self, id: object, session: Session, blocks: object) -> None:
        if not isinstance(blocks, list):
            raise Refusal("params")
        texts = (dig(block, "text") or dig(block, "resource", "text") for block in blocks)
        prompt = "\n".join(text for text in texts if isinstance(text, str))
        if session.id in self._turns and not self._turns[session.id].is_over:
            self._gap("a prompt to a session that is still working on one")
        claim = self._wire.claim(session.id, prompt)
        turn = self._turns[session.id] = Turn(self._script, self._templates, self._wire, session, id)
        images = [str(dig(block, "uri") or "image") for block in blocks if dig(block, "type") in ATTACHMENTS]
        settings = {
            "cwd": session.cwd,
            "model": session.choices["model"],
            "effort": session.choices["reasoning_effort"],
            "sandbox": SANDBOXES.get(session.choices["mode"], session.choices["mode"]),
        }
        self._wire.journal.write(
            "turn",
            index=claim.index,
            thread=session.id,
            id=turn.id,
            prompt=prompt,
            images=images,
            settings=settings,
        )
        session.remember("user_message_chunk", prompt)
        self._wire.journal.start_thread(turn.play, claim.steps)

    def _cancel(self, session: str) -> None:
        if turn := self._turns.get(session):
            turn.cancel()
