"""Running a case's turns through a bridge."""

import asyncio
import json
import re
from typing import cast

from acp import PROTOCOL_VERSION, Client, RequestError, connect_to_agent
from acp.schema import AgentCapabilities, Implementation, InitializeResponse
from pydantic import ValidationError

from ..._base.validation import describe
from ..._base.values import Json
from ..._base.vocabulary import Outcome
from . import mapping
from .bridge import Bridge
from .listener import Listener, Prompt
from .mapping import Opened, Unsupported

OUTCOMES = {"end_turn": Outcome.SUCCESS, "cancelled": Outcome.CANCELLED}
AUTH_REQUIRED = RequestError.auth_required().code


class Conversation:
    def __init__(self, bridge: Bridge) -> None:
        self._listener = Listener()
        # The package takes a client that has only some of its protocol's methods, and refuses the others.
        self._agent = connect_to_agent(
            cast(Client, self._listener), bridge.writer, bridge.reader, observers=[self._listener.note_usage]
        )
        self._hello = InitializeResponse(protocol_version=PROTOCOL_VERSION)
        self._sessions: dict[str, Opened] = {}
        #: What each session was last set to. As an editor does, the kit sets an option only to change it.
        self._settings: dict[str, Json] = {}
        self._opening = asyncio.Lock()

    @property
    def _capabilities(self) -> AgentCapabilities:
        return self._hello.agent_capabilities or AgentCapabilities()

    @property
    def prompting(self) -> bool:
        return bool(self._listener.prompts)

    async def run(self, case: Json) -> Json:
        """The case's result. Raises ConnectionError if the bridge goes away."""
        try:
            me = Implementation(name="agentconformance", version="1")
            self._hello = await self._agent.initialize(PROTOCOL_VERSION, client_info=me)
        except (RequestError, ValidationError) as error:
            return _failure(error)
        result = await (self._turns(case) if "turns" in case else self._turn(case))
        opened = next(iter(self._sessions.values()), None)
        return result | {"supports": mapping.supports(self._capabilities, opened)}

    async def cancel(self) -> None:
        for session, prompt in list(self._listener.prompts.items()):
            await self._agent.cancel(session)
            prompt.cancelled.set()

    async def close(self) -> None:
        await self._agent.close()

    async def _turns(self, case: Json) -> Json:
        turns = [case | turn for turn in case["turns"]]
        results: list[Json] = []
        if case.get("concurrent"):
            results += await asyncio.gather(*map(self._turn, turns))
        else:
            for turn in turns:
                last = results[-1].get("session") if results else turn.get("session")
                results.append(await self._turn(turn | {"session": None if turn.get("new_thread") else last}))
        deciding = next((each for each in results if each["outcome"] is not Outcome.SUCCESS), results[-1])
        return {key: value for key, value in deciding.items() if key != "usage"} | {"turns": results}

    async def _turn(self, case: Json) -> Json:
        own = [server["name"] for server in case.get("mcp_servers", ()) if server.get("own")]
        prompt = Prompt(case.get("approvals", "none"), own)
        session = case.get("session")
        try:
            if session not in self._sessions:
                async with self._opening:
                    session = await self._open(case)
            await self._configure(str(session), case)
            result = await self._prompt(str(session), prompt, case)
        except Unsupported as why:
            return {"outcome": Outcome.UNSUPPORTED, "error": str(why)}
        except (RequestError, ValidationError) as error:
            result = _failure(error)
        if result["outcome"] is Outcome.FAILURE and prompt.text:
            # ACP has no place for the reason of a stop, so bridges give it as a message.
            result["error"] += f"\n{prompt.text}"
        session = session if session in self._sessions else None
        return result | {"text": prompt.text, "session": session, "asked": prompt.asked}

    async def _open(self, case: Json) -> str:
        try:
            session, opened = await self._request_session(case)
        except RequestError as error:
            # The other ways to sign in need a person and a browser.
            keyed = [way.id for way in self._hello.auth_methods or () if re.search("api.?key", way.id, re.I)]
            if error.code != AUTH_REQUIRED or not keyed:
                raise
            await self._agent.authenticate(keyed[0])
            session, opened = await self._request_session(case)
        self._sessions[session] = opened
        return session

    async def _request_session(self, case: Json) -> tuple[str, Opened]:
        cwd, session = case["workspace"], case.get("session")
        servers = mapping.mcp_servers(case.get("mcp_servers", ()))
        if session is None:
            new = await self._agent.new_session(cwd, mcp_servers=servers)
            return new.session_id, new
        if mapping.can_resume(self._capabilities):
            return session, await self._agent.resume_session(session, cwd, mcp_servers=servers)
        return session, await self._agent.load_session(cwd, session, mcp_servers=servers)

    async def _configure(self, session: str, case: Json) -> None:
        opened, before = self._sessions[session], self._settings.get(session, {})
        wanted = {name: case[name] for name in ("sandbox", "model", "effort") if name in case}
        changes = {name: value for name, value in wanted.items() if value != before.get(name)}
        if sandbox := changes.get("sandbox"):
            mode = mapping.mode_for(sandbox, opened)
            if mode is None:
                raise Unsupported(f"the bridge has no mode that is named after the sandbox {sandbox}")
            if opened.modes:
                await self._agent.set_session_mode(session, mode)
            else:
                await self._select(session, "mode", mode)
        if model := changes.get("model"):
            await self._select(session, "model", model)
        # Another model may bring its own effort.
        if effort := (wanted if model else changes).get("effort"):
            await self._select(session, "thought_level", effort)
        self._settings[session] = before | wanted

    async def _select(self, session: str, category: str, value: str) -> None:
        option = mapping.selector(self._sessions[session], category)
        if option is None or value not in mapping.values(option):
            raise Unsupported(f"the bridge does not offer the {category} {value}")
        await self._agent.set_config_option(option.id, session, value)

    async def _prompt(self, session: str, prompt: Prompt, case: Json) -> Json:
        self._listener.prompts[session] = prompt
        try:
            reply = await self._agent.prompt(session, mapping.content(case))
        finally:
            del self._listener.prompts[session]
        result: Json = {"outcome": OUTCOMES.get(reply.stop_reason, Outcome.FAILURE)}
        if result["outcome"] is Outcome.FAILURE:
            result["error"] = f"the turn stopped with {reply.stop_reason}"
        if prompt.context_tokens is not None:
            result["context_tokens"] = prompt.context_tokens
        return result | ({"usage": usage} if (usage := mapping.usage(prompt.usage)) else {})


def _failure(error: RequestError | ValidationError) -> Json:
    if isinstance(error, ValidationError):
        return {"outcome": Outcome.FAILURE, "error": f"the bridge's reply is not ACP: {describe(error)}"}
    data = "" if error.data is None else f": {json.dumps(error.data, ensure_ascii=False)}"
    return {"outcome": Outcome.FAILURE, "error": f"{error}{data}"}
