"""Frame templates: recorded frames in which `«NAME»` marks a slot for what differs between runs."""

from __future__ import annotations

import os

from .quick import dumps, loads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    Slots = Mapping[str, Any]

OPEN, CLOSE = "«", "»"
#: The value of a slot for something that does not exist yet. A frame that has such a slot is not sent.
ABSENT = object()


class Gap(Exception):
    """Real codex could do this, and the pack does not say how."""


class LazyJson:
    """A JSON object that a pack stores with one member a line, so that a member can be parsed by itself.

    With `section` it is the object under that key, whose members are indented by a space.
    """

    def __init__(self, pack: str, name: str, section: str | None = None) -> None:
        self._path = os.path.join(pack, name)
        self._section = section
        self._members: dict[str, Any] = {}
        self._text = b""
        self._span: tuple[int, int] | None = None

    def section(self, name: str) -> LazyJson:
        """Another section of the same file, which is read only once."""
        other = LazyJson(*os.path.split(self._path), name)
        other._text = self._text = self._text or self._read()
        return other

    def get(self, key: str) -> Any:
        """A member, or None. It is shared, so it must not be changed."""
        if key not in self._members:
            self._members[key] = self._find(key)
        return self._members[key]

    def _find(self, key: str) -> Any:
        text = self._text = self._text or self._read()
        start, end = self._span = self._span or self._section_in(text)
        label = f"\n{' ' if self._section else ''}{dumps(key)}:".encode()
        if (found := text.find(label, start, end)) < 0:
            return None
        return loads(text[found + len(label) : text.index(b"\n", found + 1)].removesuffix(b","))

    def _section_in(self, text: bytes) -> tuple[int, int]:
        if not self._section:
            return 0, len(text)
        start = text.index(f'\n"{self._section}":'.encode())
        return start, text.index(b"\n}", start)

    def _read(self) -> bytes:
        return _bytes(self._path)


class Templates(LazyJson):
    """The templates of `app-server`, `exec`, `exec-text`, `discovery` or `commands`."""

    def __init__(self, pack: str, kind: str) -> None:
        super().__init__(pack, "clips")
        self.pack = pack
        self.kind = kind

    def _read(self) -> bytes:
        """`KIND.json` and every `KIND.TOPIC.json`. What an older pack lacks is a gap."""
        names = sorted(name for name in os.listdir(self._path) if name.startswith(f"{self.kind}."))
        return b"".join(_bytes(os.path.join(self._path, name)) for name in names)

    def recorded(self, name: str) -> Any:
        if (template := self.get(name)) is None:
            raise Gap(
                f"the pack has no recording of {name!r} ({self.kind}); make it anew with "
                "`agentconformance pack`, or run this harness with --real-codex"
            )
        return template

    def play(self, name: str, slots: Slots) -> list[Any]:
        return fill_frames(self.recorded(name), slots)


def _bytes(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


class _Absent(Exception):
    pass


def fill_frames(templates: list[Any], slots: Slots) -> list[Any]:
    frames = []
    for template in templates:
        try:
            frames.append(fill(template, slots))
        except _Absent:
            continue
    return frames


def fill(template: Any, slots: Slots) -> Any:
    """A copy with its slots filled. A string that is one slot takes the value's own type."""
    if isinstance(template, dict):
        return {
            fill(key, slots) if OPEN in key else key: fill(value, slots) for key, value in template.items()
        }
    if isinstance(template, list):
        return [fill(value, slots) for value in template]
    if not isinstance(template, str) or OPEN not in template:
        return template
    text, *rest = template.split(OPEN)
    for part in rest:
        name, _, after = part.partition(CLOSE)
        if name not in slots:
            raise Gap(f"a template of the pack has the slot {name}, for which the fake has no value")
        value = slots[name]
        if value is ABSENT:
            raise _Absent
        if len(template) == len(name) + 2:
            return value
        text += f"{value}{after}"
    return text


def overlay(recorded: dict[str, Any], computed: Mapping[str, Any]) -> dict[str, Any]:
    """A recorded object with computed values for the members that this release has."""
    return {key: computed.get(key, value) for key, value in recorded.items()}
