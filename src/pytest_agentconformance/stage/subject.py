"""A harness under test, and how its configured command becomes a real one."""

import json
import os
import re
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .._base.errors import KitError
from .._base.masker import MASKER, Masker
from .._base.secrets import is_distinctive, looks_random, names_secret
from .._base.values import Json
from ..model.config import Harness
from .stand_in import Installation, StandIn
from .tree import MARKER

if TYPE_CHECKING:
    from .in_process import Function

_WORKSPACE_ITSELF = re.compile(r"\{workspace\}(?!/)")
_WORKSPACE_FIELD = re.compile(r"""[.\[(]["']?workspace(?![\w/-])""")


def passed_env(harness: Harness) -> dict[str, str]:
    return {name: os.environ[name] for name in harness.pass_env if name in os.environ}


class Invocation(NamedTuple):
    command: list[str]
    cwd: Path
    env: dict[str, str]


@dataclass(frozen=True)
class Subject:
    name: str
    harness: Harness
    #: The config's folder.
    root: Path
    stand_in: StandIn
    #: Whether the harness passes the case's prompt on. If not, turns are played in order.
    relays_prompt: bool = True
    #: The phrases by which its side turns are known.
    side_phrases: tuple[str, ...] = ()
    #: What is called in this process, in place of the harness's command.
    function: "Function | None" = None

    def __post_init__(self) -> None:
        for name, value in self._secrets.items():
            is_secret = looks_random(value) or (names_secret(name) and is_distinctive(value))
            if is_secret and value not in f"{self.root} {self.name}":
                MASKER.add(value, f"[${name}]")

    @property
    def own_secrets(self) -> dict[str, str]:
        given = (self.passed_env | self.harness.env).items()
        return {name: value for name, value in given if names_secret(name) and is_distinctive(value)}

    @property
    def _secrets(self) -> dict[str, str]:
        return self.passed_env | self.own_secrets

    @property
    def is_bare_codex(self) -> bool:
        return self.harness.command[:1] in (("codex",), ("{codex}",))

    def is_told_workspace(self, *, has_driver: bool) -> bool:
        """Whether the workspace reaches the harness otherwise than as the folder in which it starts."""
        harness = self.harness
        if "{workspace}" in (harness.cwd or ""):
            return False
        if harness.acp or "workspace" in harness.supports:
            return True
        words = (*harness.command, *harness.env.values())
        if any(map(_WORKSPACE_ITSELF.search, words)):
            return True
        return has_driver and any(map(self._reads_workspace, harness.command))

    def _reads_workspace(self, word: str) -> bool:
        """Whether a word of the command is a script that reads a field of that name."""
        path, script = self.root / self.expand(word, {}), ""
        if os.path.isfile(path):
            with suppress(OSError, ValueError), path.open(encoding="utf-8") as file:
                script = file.read(2**20)
        return bool(_WORKSPACE_FIELD.search(script))

    @property
    def passed_env(self) -> dict[str, str]:
        return passed_env(self.harness)

    @cached_property
    def masker(self) -> Masker:
        """For the harness's own words."""
        return Masker(self._secrets)

    def invocation(
        self,
        installation: Installation,
        case: Json,
        env: dict[str, str],
        last: Mapping[str, str | None],
        start: str = "{workspace}",
    ) -> Invocation:
        """Writes the case file. The config's variables override `env`, and `last` overrides both.

        It starts in `start`, unless the config has a `cwd`.
        """
        case_path, bin = installation.script.with_name("case.json"), installation.codex.parent
        case_path.write_text(json.dumps(case))
        placeholders = {
            "prompt": case["prompt"],
            "prompt_json": json.dumps(case["prompt"], ensure_ascii=False),
            "codex": str(installation.codex),
            "acp_agent": str(installation.acp_agent),
            "case": str(case_path),
            "workspace": case["workspace"],
        }
        cwd = self.root / self.expand(self.harness.cwd or start, placeholders)
        if not cwd.is_dir():
            raise KitError(f"`cwd` is {cwd}, which is not a folder; correct it in the config")
        env = env | {MARKER: str(installation.codex), "AGENTCONFORMANCE_CASE": str(case_path)}
        env |= {name: self.expand(value, placeholders) for name, value in self.harness.env.items()}
        env["PATH"] = f"{bin}:{env.get('PATH', os.defpath).removeprefix(f'{bin}:')}"
        env = {name: value for name, value in {**env, **last, "PWD": str(cwd)}.items() if value is not None}
        return Invocation(self.command(placeholders, env["PATH"]), cwd, env)

    def expand(self, text: str, placeholders: Mapping[str, str]) -> str:
        values = {"root": str(self.root), "python": sys.executable, **placeholders}
        return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), text)

    def command(self, placeholders: Mapping[str, str], search_path: str) -> list[str]:
        program, *arguments = self.harness.command or self.harness.acp
        command = [self._program(self.expand(program, placeholders), search_path)]
        for previous, word in zip([program, *arguments], arguments, strict=False):
            expanded = self.expand(word, placeholders)
            command.append(self._beside_config(word) if expanded == word and previous != "-m" else expanded)
        if self.harness.acp:
            return [sys.executable, "-m", "pytest_agentconformance.stage.acp.driver", "--", *command]
        return command

    def _program(self, program: str, search_path: str) -> str:
        search_path += f"{os.pathsep}{self.root / 'node_modules' / '.bin'}"
        on_path = None if os.sep in program else shutil.which(program, path=search_path)
        path = Path(on_path).absolute() if on_path else self.root / program
        if not os.path.isfile(path):
            where = (
                f"there is no file {path}"
                if os.sep in program
                else f"it is neither on PATH nor in {self.root}"
            )
            hint = "give each argument as a word of its own" if " " in program else "correct the command"
            raise KitError(f"the command {program!r} does not exist: {where}; {hint}")
        if not os.access(path, os.X_OK):
            raise KitError(f"{path} is not executable; run `chmod +x` on it, or name its interpreter first")
        return str(path)

    def _beside_config(self, word: str) -> str:
        """A bare word that names a folder is more likely a subcommand, such as `test`, and stays."""
        path = self.root / word
        is_path = os.path.isfile(path) or ((os.sep in word or word == ".") and os.path.exists(path))
        return str(path) if is_path and not os.path.isabs(word) else word
