"""Finding a canary in bytes, however it was encoded, cut or stored."""

import base64
import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from urllib.parse import unquote_to_bytes

#: The shortest part of a secret that counts as a leak. Masks may keep a few characters at either end.
FRAGMENT = 16
#: How many base64 characters a fragment decides, wherever it starts.
_BASE64_FRAGMENT = FRAGMENT * 4 // 3 - 1
#: Bounds on what one file may unpack to: in bytes, and in containers within containers.
_MOST_BYTES = 64 * 2**20
_MOST_NESTING = 3

GZIP = b"\x1f\x8b\x08"
_SQLITE = b"SQLite format 3\0"
_ESCAPE = re.compile(rb"\\+(?:u([0-9a-fA-F]{4})|([\"/])|[nrt])")
_URL_SAFE = bytes.maketrans(b"-_", b"+/")


def find(secret: str, data: str | bytes) -> str | None:
    """How the data gives the secret away, such as `in part, as base64, in gzip`; None if it does not.

    The answer is empty for the whole secret as typed.
    """
    needle = secret.encode()
    raw = data.encode(errors="backslashreplace") if isinstance(data, str) else data
    partly = None
    for containers, content in _unpacked(raw, ()):
        for encoding, text in _readings(content):
            if needle in text:
                return _listed(encoding, *containers)
            if _holds_base64(text, needle):
                return _listed("as base64", *containers)
            if partly is None and _holds_part(text, needle, FRAGMENT):
                partly = _listed("in part", encoding, *containers)
    return partly


def holds(secret: str, data: str | bytes) -> bool:
    return find(secret, data) is not None


def _listed(*words: str) -> str:
    return ", ".join(filter(None, words))


def _holds_part(text: bytes, whole: bytes, size: int) -> bool:
    # Every part of that size holds one of these few blocks, so clean text takes only a few scans.
    half = size // 2
    blocks = (whole[start : start + half] for start in range(0, len(whole) - half + 1, half))
    parts = (whole[start : start + size] for start in range(len(whole) - size + 1))
    return any(block in text for block in blocks) and any(part in text for part in parts)


def _holds_base64(text: bytes, secret: bytes) -> bool:
    unwrapped = text.translate(_URL_SAFE, b"\r\n")
    for offset in range(3):
        encoded = base64.b64encode(bytes(offset) + secret)
        # The characters at either end also depend on the secret's neighbours.
        decided = encoded[(offset * 8 + 5) // 6 : (offset + len(secret)) * 8 // 6]
        if _holds_part(unwrapped, decided, _BASE64_FRAGMENT):
            return True
    return False


def _readings(data: bytes) -> Iterator[tuple[str, bytes]]:
    yield "", data
    if b"\\" in data:
        yield "JSON-escaped", _ESCAPE.sub(_unescape, data)
    if b"%" in data:
        yield "URL-encoded", unquote_to_bytes(data)
    if b"\0" in data:
        yield "as UTF-16", data.replace(b"\0", b"")


def _unescape(escape: re.Match[bytes]) -> bytes:
    """An escaped line break is dropped: it may only wrap base64."""
    code, character = escape.groups()
    return chr(int(code, 16)).encode(errors="replace") if code else character or b""


def _unpacked(data: bytes, containers: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], bytes]]:
    """What the data holds, innermost first, and then the data itself: deleted rows linger in a database."""
    if len(containers) < _MOST_NESTING:
        if data.startswith(GZIP):
            yield from _unpacked(_gunzip(data), ("in gzip", *containers))
        elif data.startswith(_SQLITE):
            cells = _cells(data)
            inside = ("in SQLite", *containers)
            yield inside, b" ".join(cells)
            for cell in cells:
                if cell.startswith(GZIP):
                    yield from _unpacked(cell, inside)
    yield containers, data


def _gunzip(data: bytes) -> bytes:
    """As much as can be read: a log may have several members, and may never have been closed."""
    content = bytearray()
    with suppress(zlib.error):
        while data and len(content) < _MOST_BYTES:
            member = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
            content += member.decompress(data, _MOST_BYTES - len(content))
            data = member.unused_data
    return bytes(content)


def _cells(database: bytes) -> list[bytes]:
    """The texts and blobs of every table that can be read."""
    cells: list[bytes] = []
    with closing(sqlite3.connect(":memory:")) as connection, suppress(sqlite3.Error):
        connection.text_factory = bytes
        # Bytes 18 and 19 may ask for a write-ahead log, which a database in memory cannot have.
        connection.deserialize(database[:18] + b"\1\1" + database[20:])
        for (name,) in connection.execute("select name from sqlite_master where type = 'table'").fetchall():
            quoted = name.decode(errors="replace").replace('"', '""')
            with suppress(sqlite3.Error):
                for row in connection.execute(f'select * from "{quoted}"'):
                    cells += (cell for cell in row if isinstance(cell, bytes))
    return cells
