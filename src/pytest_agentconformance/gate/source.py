"""Looking in the team's source for what the new release has lost."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from .._base.errors import KitError
from .._base.files import shown
from .._base.masker import MASKER
from .._base.source_files import source_files, without_comments
from .._base.text import counted
from ..model.pack import Pack
from .findings import Hit, Seen
from .losses import Loss, losses

_SHOWN = 160


def scan(sources: Sequence[Path], old: Pack, new: Pack, unused: Collection[str]) -> tuple[list[Hit], Seen]:
    lost = losses(old, new)
    read: set[Path] = set()
    found: dict[tuple[str, str, int], Hit] = {}
    for source in sources:
        is_empty = True
        for path, text in source_files(source):
            is_empty = False
            read.add(path)
            for hit in _hits(path, text, lost):
                found.setdefault((hit.name, hit.file, hit.line), hit)
        if is_empty:
            raise KitError(f"{source}: holds no source file, apart from generated, ignored and test files")
    hits = [hit for _, hit in sorted(found.items()) if hit.name not in unused]
    names = counted(len({loss.name for loss in lost}), "lost name")
    text = f"{counted(len(read), 'file')} in {', '.join(map(shown, sources))}, searched for {names}"
    if dismissed := len(found) - len(hits):
        text += f"; `unused` dismisses {counted(dismissed, 'hit')}"
    return hits, Seen(source="source", used=True, text=text)


def _hits(path: Path, text: str, lost: Sequence[Loss]) -> Iterator[Hit]:
    possible = [loss for loss in lost if loss.word in text]
    code = without_comments(path, text) if possible else ""
    lines = code.split("\n")
    for loss in possible:
        for match in re.finditer(loss.pattern, code, re.MULTILINE):
            number = code.count("\n", 0, match.end())
            if re.search(loss.near, "\n".join(lines[max(number - loss.reach, 0) : number + loss.reach + 1])):
                line = MASKER.text(lines[number].strip())
                start = max(line.find(loss.word) - _SHOWN // 2, 0) if len(line) > _SHOWN else 0
                quote = line[start : start + _SHOWN]
                yield Hit(
                    name=loss.name,
                    text=loss.text,
                    file=shown(path),
                    line=number + 1,
                    quote=quote,
                    fix=loss.fix,
                )
