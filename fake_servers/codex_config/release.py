"""The measured facts about one release: a pack's grammar.json and behaviours.json."""

from __future__ import annotations

import os

from ..quick import loads
from ..tables import dig

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..script import Json

UNKNOWN = "unknown"


class Release:
    def __init__(self, pack: str | os.PathLike[str]) -> None:
        #: A message for each thing that was needed and is unknown.
        self.gaps: list[str] = []
        #: The features whose default a client has changed for this process.
        self.switched: dict[str, bool] = {}
        self.pack = os.fspath(pack)
        self._files: dict[str, Json] = {}

    @property
    def grammar(self) -> Json:
        return self._read("grammar.json")

    @property
    def features(self) -> Json:
        """The `stage` and `default` of each feature."""
        return self.behaviour("features") or {}

    def behaviour(self, name: str, *path: str) -> Any:
        """A probe's answer, or the part of it at `path`. One that is unknown is None, and a gap."""
        answer = self._read("behaviours.json").get(name, UNKNOWN)
        if UNKNOWN not in (answer, dig(answer, *path)):
            return dig(answer, *path)
        self.gap(f"the pack could not measure the behaviour `{name}`; run `agentconformance pack` again")
        return None

    def gap(self, message: str) -> None:
        if message not in self.gaps:
            self.gaps.append(message)

    def _read(self, name: str) -> Json:
        if name not in self._files:
            with open(os.path.join(self.pack, name), "rb") as file:
                self._files[name] = loads(file.read())
        return self._files[name]
