"""How a fake that a test makes for itself finds the `watch` that the test runs under."""

import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..model.journal import AnyEvent
from .stand_in import Installation, read_journals

#: Its value is the script of the watch's own stand-in.
VARIABLE = "AGENTCONFORMANCE_WATCH"


@dataclass(frozen=True)
class Enclosure:
    script: Path

    @property
    def pack(self) -> str:
        """The folder of the release that is watched."""
        return str(json.loads(self.script.read_text())["pack"])

    @property
    def _fakes(self) -> Path:
        return self.script.with_name("fakes")

    def adopt(self, installation: Installation) -> None:
        """Move its journal here, where it outlasts the test's clean-up."""
        self._fakes.mkdir(exist_ok=True)
        installation.journal.rmdir()
        installation.journal.symlink_to(tempfile.mkdtemp(dir=self._fakes))

    def journals(self) -> list[tuple[AnyEvent, ...]]:
        """What each adopted fake saw."""
        return [read_journals(folder) for folder in sorted(self._fakes.glob("*"), key=os.path.getmtime)]


def enclosing_watch() -> Enclosure | None:
    script = Path(os.environ.get(VARIABLE, ""))
    return Enclosure(script) if script.is_file() else None
