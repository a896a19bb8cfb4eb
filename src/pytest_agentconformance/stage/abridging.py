"""Keeping what a judge needs of output and files of any size.

The evidence of every run stays in memory until the last verdict, and a harness may write a whole build log in
each. A judge can only look for what the scenario put into the run. So of a long stream the two ends are kept,
and between them only the blocks that hold one of the act's secrets, in any encoding, or one of its phrases.
"""

import gzip
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from io import BufferedReader
from typing import NamedTuple

from .._base.canaries import KEY
from .._base.errors import KitError
from .._base.search import FRAGMENT, GZIP, holds
from .._base.secrets import looks_random
from .._base.values import texts_in
from ..model.scenario import Act

#: A stream of at most this size is kept whole, and so are a run's files if that is their sum.
WHOLE = 2**20
#: What is kept of each end of a longer stream.
END = 2**15
FILES_LIMIT = 4 * 2**30
_COST_OF_A_FILE = 2**10
_BLOCK = 2**13
#: A block is looked at with this much of the next, and kept with all of it, so that no border hides anything.
_OVERLAP = 2**10
#: A phrase may be echoed before it comes where it counts.
_MOST_HITS = 3
_PHRASE = 32
_GAP = b"\n[agentconformance left out a part here]\n"


class Wanted:
    """What a judge may look for after these acts. Most runs write little, and never work it out."""

    def __init__(self, acts: Iterable[Act]) -> None:
        self._acts = tuple(acts)

    @cached_property
    def _texts(self) -> list[str]:
        texts = [KEY]
        for act in self._acts:
            texts += texts_in(asdict(act))
        return texts

    @cached_property
    def secrets(self) -> set[str]:
        tokens = re.findall(rf"[\w+/=.-]{{{FRAGMENT},}}", " ".join(self._texts), re.ASCII)
        return set(filter(looks_random, tokens))

    @cached_property
    def phrases(self) -> set[bytes]:
        starts = (text[:_PHRASE] for text in self._texts if " " in text)
        words = re.findall(r"\b[^\W_]{8,}\b", " ".join(self._texts))
        return {phrase.encode(errors="replace") for phrase in (*starts, *words)}


class Sieve:
    """Adds a stream to `kept`, and once it is long takes out what is not wanted."""

    def __init__(self, kept: bytearray, wanted: Wanted | None, *, whole: int = WHOLE, end: int = END) -> None:
        """With nothing `wanted`, all is kept."""
        self.kept, self._wanted, self._whole, self._end = kept, wanted, whole, end
        #: How much has come in.
        self.size = 0
        self.hits: Counter[str | bytes] = Counter()
        #: How much of `kept` is there to stay.
        self._sifted = end
        self._after_hit = self._in_gap = False

    def extend(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self.kept += chunk
        length = (len(self.kept) - self._sifted - max(self._end, _OVERLAP)) // _BLOCK * _BLOCK
        if self.size > self._whole and length >= END:
            self._sift(length)

    def close(self) -> None:
        """Sift the last part too."""
        self._sift(len(self.kept) - self._sifted)

    def _sift(self, length: int) -> None:
        if self._wanted is None:
            return
        data, stays = bytes(self.kept[self._sifted : self._sifted + length + _OVERLAP]), bytearray()
        present = self._found(data, [*self._wanted.secrets, *self._wanted.phrases])
        for at in range(0, length, _BLOCK):
            found = self._found(data[at : at + _BLOCK + _OVERLAP], present) if present else []
            self.hits.update(found)
            is_gap = not (found or self._after_hit)
            stays += _GAP * (not self._in_gap) if is_gap else data[at : min(at + _BLOCK, length)]
            self._after_hit, self._in_gap = bool(found), is_gap
        self.kept[self._sifted : self._sifted + length] = stays
        self._sifted += len(stays)

    def _found(self, data: bytes, among: Iterable[str | bytes]) -> list[str | bytes]:
        missing = (each for each in among if self.hits[each] < _MOST_HITS)
        return [each for each in missing if (holds(each, data) if isinstance(each, str) else each in data)]


class NewText(NamedTuple):
    """What a run wrote to a file."""

    path: str
    size: int
    #: Where it begins, in a file that was appended to.
    start: int = 0


def contents(texts: Collection[NewText], wanted: Wanted) -> dict[str, bytes]:
    """What is kept of each file. Of many or large ones, those that hold nothing wanted are left out."""
    total = sum(text.size + _COST_OF_A_FILE for text in texts)
    if total > FILES_LIMIT:
        raise KitError(f"the harness wrote more than {FILES_LIMIT // 2**30} GiB of files in one run")
    room, kept = WHOLE if total <= WHOLE else 2 * END, {}
    room_for_toml = WHOLE
    seen: Counter[str | bytes] = Counter()
    for text in sorted(texts, key=lambda text: text.size):
        room -= text.size + _COST_OF_A_FILE
        # Any TOML file may be a config of codex's, but vendored packages bring them by the thousand.
        is_toml = text.path.endswith(".toml")
        room_for_toml -= text.size * is_toml
        is_config = text.path.endswith(("config.toml", "auth.json")) or (is_toml and room_for_toml >= 0)
        with suppress(OSError), open(text.path, "rb") as file:
            file.seek(text.start)
            if room >= 0 or (is_config and text.size <= END):
                kept[text.path] = file.read(text.size)
            elif (part := _wanted_part(file, wanted, seen)) is not None:
                kept[text.path] = part
    return kept


def _wanted_part(file: BufferedReader, wanted: Wanted, seen: Counter[str | bytes]) -> bytes | None:
    """Each file that holds a secret is a finding. A phrase only has to be `seen` in some of them."""
    sieve, is_packed = Sieve(bytearray(), wanted, whole=0, end=0), file.peek().startswith(GZIP)
    sieve.hits.update(seen)
    source = gzip.GzipFile(fileobj=file) if is_packed else file
    # A packed log may never have been closed.
    with suppress(EOFError, OSError, zlib.error):
        while sieve.size < FILES_LIMIT and (chunk := source.read1(WHOLE)):
            sieve.extend(chunk)
    sieve.close()
    new = sieve.hits - seen
    seen.update({phrase: hits for phrase, hits in new.items() if isinstance(phrase, bytes)})
    if not new:
        return None
    return gzip.compress(sieve.kept) if is_packed else bytes(sieve.kept)
