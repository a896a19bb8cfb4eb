"""The canary search finds a secret however it is stored, and nothing where there is none."""

import base64
import gzip
import json
import sqlite3
import zlib
from contextlib import closing
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_agentconformance._base.canaries import KEY, canary
from pytest_agentconformance._base.search import FRAGMENT, find

AWKWARD = 'pa/ss"wörd+1'


def database(path, *cells, wal=False):
    with closing(sqlite3.connect(path)) as connection:
        if wal:
            connection.execute("pragma journal_mode = wal")
        connection.execute('create table "odd ""name" (line)')
        connection.executemany('insert into "odd ""name" values (?)', [(cell,) for cell in cells])
        connection.commit()
    return path.read_bytes()


@pytest.mark.parametrize(
    ("secret", "data", "how"),
    [
        (KEY, f"key={KEY}.", ""),
        (AWKWARD, json.dumps(AWKWARD), "JSON-escaped"),
        (AWKWARD, json.dumps(json.dumps(AWKWARD).replace("/", "\\/")), "JSON-escaped"),
        (AWKWARD, quote(AWKWARD, safe=""), "URL-encoded"),
        (KEY, "".join(f"%{byte:02x}" for byte in KEY.encode()), "URL-encoded"),
        (KEY, KEY.encode("utf-16"), "as UTF-16"),
        (KEY, base64.b64encode(f"user:{KEY}".encode()), "as base64"),
        (KEY, gzip.compress(KEY.encode() * 9), "in gzip"),
        (KEY, gzip.compress(b"first member") + gzip.compress(KEY.encode() * 9), "in gzip"),
        (KEY, gzip.compress(KEY[9:30].encode() * 9), "in part, in gzip"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "-",
)
def test_says_how_a_secret_is_given_away(secret, data, how):
    assert find(secret, data) == how


@pytest.mark.parametrize("start", range(len(KEY) - FRAGMENT + 1))
def test_a_fragment_counts_from_sixteen_characters(start):
    assert find(KEY, f"<{KEY[start : start + FRAGMENT]}>") == "in part"
    assert find(KEY, f"<{KEY[start : start + FRAGMENT - 1]}>") is None


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(
    before=st.binary(max_size=80),
    after=st.binary(max_size=5),
    start=st.integers(0, len(KEY) - FRAGMENT),
    encode=st.sampled_from([base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes]),
)
def test_finds_a_fragment_in_base64_at_any_alignment(before, after, start, encode):
    encoded = encode(before + KEY[start : start + FRAGMENT].encode() + after).decode()
    assert find(KEY, json.dumps(encoded)) == "as base64"


def test_reads_a_gzip_log_that_was_never_closed():
    packer = zlib.compressobj(wbits=31)
    assert find(KEY, packer.compress(KEY.encode() * 9) + packer.flush(zlib.Z_SYNC_FLUSH)) == "in gzip"


@pytest.mark.parametrize("wal", [False, True])
def test_reads_compressed_cells_of_a_database(tmp_path, wal):
    data = database(tmp_path / "log.db", 7, None, "text", gzip.compress(KEY.encode() * 9), wal=wal)
    assert find(KEY, data) == "in gzip, in SQLite"


def test_joins_a_cell_that_spans_pages(tmp_path):
    secret = "correct-horse-1"
    files = (database(tmp_path / f"{n}.db", "x" * 3000 + secret + "y" * n) for n in range(4080, 4092))
    split = [data for data in files if secret.encode() not in data]
    assert split
    assert {find(secret, data) for data in split} == {"in SQLite"}


@pytest.mark.parametrize("start", [b"\x1f\x8b\x08", b"SQLite format 3\0"])
def test_a_damaged_container_is_searched_as_it_is(start):
    assert find(KEY, start + b"\xff" * 200 + KEY.encode()) == ""
    assert find(KEY, start + b"\xff" * 200) is None


@pytest.mark.parametrize(
    "data", ["", f"{KEY[:12]}...{KEY[-4:]}", canary("another", "sk-proj-"), "\\ud800 \\u12 % %zz \udcff"]
)
def test_finds_nothing_in_masks_and_other_text(data):
    assert find(KEY, data) is None
