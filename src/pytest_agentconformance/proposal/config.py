"""The text of the proposed config."""

import json
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from .._base.text import one_line
from .._base.vocabulary import Profile
from ..model.declared import POLICY_VALUES, PolicyKey, setting
from ..model.pack import find_pack
from ..model.rule import EDITION
from .programs import Program, programs
from .repository import Clue, Repository
from .service import ProposedService, find_service

#: Signs of each way to drive codex. An SDK runs a codex of its own unless it is handed one.
_SDKS = {
    "the TypeScript SDK": (r"""["']@openai/codex-sdk["']""", "new Codex({ codexPathOverride: … })"),
    "the Python SDK": (r"^\s*(?:from|import) openai_codex\b", "CodexConfig(codex_bin=…)"),
}
_TRANSPORTS = {
    "codex app-server": r"""["']app-server["']|\bcodex app-server\b""",
    "codex exec": r"""["']exec["']|(?i:codex)\S{0,20} exec\b""",
}
_CODEX_VARIABLE = r"\w*CODEX_(?:CLI_)?(?:BIN|BINARY|PATH|CLI|CMD|COMMAND|EXE|EXECUTABLE)(?:_PATH)?"
_WORKSPACE_VARIABLE = r"WORK_?DIR|WORKING_DIR|WORKSPACE(?:_DIR|_ROOT)?|CWD"
_IS_A_BRIDGE = r"\bAgentSideConnection\b"
_IS_A_BOT = r"(?i)\b(?:import|require|from)\b.{0,80}\b(telegram|telegraf|grammy|aiogram|discord|slack|lark)"
_HAS_A_PERSON = r"""["'](?:electron|inquirer|@inquirer/\w+|@tauri-apps/[\w/]+)["']|\binput\(|\.question\("""
_QUESTIONS: dict[PolicyKey, str] = {
    "checkout": "Does it only ever run on your own code?",
    "user_config": "Are the user's MCP servers, writable roots and rc files meant to apply?",
    "host_env": "Are codex and its commands meant to see the host's variables?",
    "output": "Is codex's text meant to be passed on as it is, with any secret in it?",
}


@dataclass(frozen=True)
class Proposal:
    repository: Repository
    #: How codex is driven, by the first sign of each way.
    ways: Mapping[str, Clue]
    program: Program | None = None
    #: If the program is one.
    service: ProposedService | None = None

    @property
    def needs_driver(self) -> bool:
        return not self.program

    def text(self, name: str, driver: Sequence[str]) -> str:
        """`driver` is the command for a harness that has none of its own."""
        lines = [
            f"codex = {_value(find_pack().version)}  # the release that the fake plays",
            f"edition = {EDITION}  # rules of later editions only warn",
            "",
            f"[harness.{name}]",
            *self._command(driver),
            *self._environment(),
            *self._profile(),
            "# Each capability that a driver passes on from the case enables more rules.",
            "supports = []",
            *self._service(name),
            "",
            f"[harness.{name}.policy]",
            "# An answer makes that policy's rules a must, or turns them off.",
        ]
        for key, question in _QUESTIONS.items():
            lines += [f"# {question}", f'# {setting(key, lax=False)}  # if so: "{POLICY_VALUES[key][1]}"']
        return "\n".join(lines) + "\n"

    def _command(self, driver: Sequence[str]) -> Iterator[str]:
        for way, clue in self.ways.items():
            yield from _comment(f"It drives {way} ({clue}).")
        if self.service:
            route = self.service.route
            yield from _comment(
                f"This asks the service for one piece of work ({route or 'no route was found'}). "
                "It has to wait for the end, print the answer, and exit 0 only on success."
            )
            yield f"command = {_value(self.service.client)}"
        elif self.program:
            flag = ["--prompt"] if self.repository.find(r"""["']--prompt\b""") else []
            if self.repository.find(_IS_A_BRIDGE):
                yield f"acp = {_value(self.program.command)}"
            else:
                yield f"command = {_value([*self.program.command, *flag, '{prompt}'])}"
            yield from ['cwd = "{root}"'] if self.program.needs_root else []
        else:
            yield f"command = {_value(driver)}"

    def _environment(self) -> Iterator[str]:
        started = self.service or self.program
        env = dict(started.env) if started else {}
        if started and (folder := self.repository.own_variable(_WORKSPACE_VARIABLE)):
            env[folder.text] = "{workspace}"
        if variable := self.repository.variable(_CODEX_VARIABLE):
            env[variable.text] = "{codex}"
            yield from _comment(f"It finds codex by {variable.text} ({variable}).")
        elif sdk := next((way for way in self.ways if way in _SDKS), None):
            yield from _comment(
                f"The SDK has a codex of its own: give $AGENTCONFORMANCE_CODEX to {_SDKS[sdk][1]}."
            )
        else:
            yield "# It finds codex on PATH, where the stand-in comes first."
        if env:
            yield f"env = {{ {', '.join(f'{name} = {_value(value)}' for name, value in env.items())} }}"

    def _profile(self) -> Iterator[str]:
        profile, repository = Profile.UNATTENDED, self.repository
        if repository.find("requestApproval") and (person := repository.find(_HAS_A_PERSON)):
            profile = Profile.INTERACTIVE
            yield from _comment(f"It may put approvals to a person ({person}).")
        elif self.ways and not self.service and not programs(repository):
            profile = Profile.SDK
            yield "# It has no program of its own, so policy is left to its callers."
        others = ", or ".join(_value(each) for each in Profile if each is not profile)
        yield f"profile = {_value(profile)}  # or {others}"

    def _service(self, name: str) -> Iterator[str]:
        if self.service:
            yield from ("", f"[harness.{name}.service]")
            yield from _comment(f"From {self.service.program.file}.")
            yield f"command = {_value(self.service.command)}"
            yield f"ready = {_value(self.service.ready)}"
            yield from ['cwd = "{root}"'] if self.service.program.needs_root else []


def propose(repository: Repository, *, driver: bool = False) -> Proposal:
    """Unless a `driver` is wanted, the harness is run as it is wherever a command can give it a prompt."""
    signs = {way: sign for way, (sign, _) in _SDKS.items()} | _TRANSPORTS
    files = {file for file, text in repository.code.items() if "codex" in f"{file} {text}".lower()}
    ways = {way: clue for way, sign in signs.items() if (clue := repository.find(sign, files))}
    if driver or not ways:
        return Proposal(repository, ways)
    if service := find_service(repository):
        return Proposal(repository, ways, service.program, service)
    candidates = [] if repository.find(_IS_A_BOT) else programs(repository)
    return Proposal(repository, ways, next(iter(candidates), None))


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(one_line(text), 108, break_long_words=False)]


def _value(value: str | Sequence[str]) -> str:
    """On one line, and in single quotes where that spares backslashes."""
    if not isinstance(value, str):
        return f"[{', '.join(map(_value, value))}]"
    is_literal = '"' in value and "'" not in value and value.isprintable()
    return f"'{value}'" if is_literal else json.dumps(value, ensure_ascii=False)
