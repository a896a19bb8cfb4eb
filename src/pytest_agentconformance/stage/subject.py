"""A harness under test, and how its configured command becomes a real one."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .._base.errors import KitError
from ..model.config import Harness
from .stand_in import StandIn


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

    @property
    def is_bare_codex(self) -> bool:
        return self.harness.command[:1] in (("codex",), ("{codex}",))

    @property
    def passed_env(self) -> dict[str, str]:
        return {name: os.environ[name] for name in self.harness.pass_env if name in os.environ}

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
