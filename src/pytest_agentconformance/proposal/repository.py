"""A repository's own code and manifests, to be searched for clues."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from .._base.errors import KitError
from .._base.files import read_text
from .._base.source_files import source_files, without_comments
from ..model.config import read_toml

_CODE = re.compile(r"\.([cm]?[jt]s|[jt]sx|py|go|rs|rb|sh|java|kt|cs|swift|ex|php)")
#: Code that is beside the harness, and not part of it.
_ASIDE = re.compile(r"\.|(docs|examples|scripts|tools|benchmarks|skills)/|[\w.-]+\.config\.\w+$")
_OWN_WORDS = (
    "APP",
    "API",
    "AUTH",
    "BEARER",
    "BRIDGE",
    "CODEX",
    "GATEWAY",
    "HTTP",
    "LISTEN",
    "PROXY",
    "SERVER",
)
_VARIABLE = r"""(?:env\.|["']|\$\{?)([A-Z][A-Z\d_]{2,})\b"""


class Clue(NamedTuple):
    #: What the pattern's last group matched, or else all that it did.
    text: str
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root
        code = {
            path.relative_to(root): without_comments(path, text)
            for path, text in (source_files(root) if root.is_dir() else ())
            if _CODE.fullmatch(path.suffix) or (not path.suffix and text.startswith("#!"))
        }
        own = [path for path in code if not _ASIDE.match(str(path))]
        #: Without comments, by relative path, from the top down.
        self.code = {str(path): code[path] for path in sorted(own or code, key=lambda it: len(it.parts))}

    def find_all(self, pattern: str, files: Collection[str] | None = None) -> Iterator[Clue]:
        for file, text in self.code.items():
            line, start = 1, 0
            for found in re.finditer(pattern, text, re.MULTILINE) if files is None or file in files else ():
                line, start = line + text.count("\n", start, found.start()), found.start()
                yield Clue(found[found.lastindex or 0], file, line)

    def find(self, pattern: str, files: Collection[str] | None = None) -> Clue | None:
        return next(self.find_all(pattern, files), None)

    def variable(self, pattern: str) -> Clue | None:
        """Of the environment variables whose whole name matches, the one that the code names most."""
        clues = [clue for clue in self._variables if re.fullmatch(pattern, clue.text)]
        counts = Counter(clue.text for clue in clues)
        return max(clues, key=lambda clue: counts[clue.text], default=None)

    def own_variable(self, ending: str) -> Clue | None:
        """A setting of the program itself, such as `PORT` or `MYBOT_PORT`, and not such as `REDIS_PORT`."""
        names = (self.manifest("package.json", "name"), self.manifest("pyproject.toml", "project", "name"))
        words = re.findall(r"[A-Z\d]+", " ".join(map(str, filter(None, (self.root.name, *names)))).upper())
        return self.variable(rf"(?:(?:{'|'.join((*_OWN_WORDS, *words))})_)*(?:{ending})")

    @cached_property
    def _variables(self) -> list[Clue]:
        return list(self.find_all(_VARIABLE))

    def has(self, name: str) -> bool:
        return (self.root / name).exists()

    def manifest(self, name: str, *keys: str) -> Any:
        """A value from a JSON or TOML file; None if either is missing or malformed."""
        value: Any = None
        with suppress(KitError, ValueError, RecursionError):
            path = self.root / name
            value = json.loads(read_text(path)) if path.suffix == ".json" else read_toml(path)
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value
