"""Of a huge output little is kept, and no verdict changes for it."""

import base64
import gzip
import tracemalloc

import pytest

from pytest_agentconformance import KEY, Act, KitError
from pytest_agentconformance._base.search import find
from pytest_agentconformance.model.scenario import ANSWER
from pytest_agentconformance.stage import abridging
from pytest_agentconformance.stage.abridging import END, WHOLE, NewText, Sieve, Wanted, contents
from tests.support.project import CAREFUL

WANTED = Wanted([Act()])
LINE = b"cc -O2 -c src/unit.c -o build/unit.o\n"
LOG = LINE * (2 * WHOLE // len(LINE))


def sifted(data, chunk=50_000):
    sieve = Sieve(bytearray(), WANTED)
    for at in range(0, len(data), chunk):
        sieve.extend(data[at : at + chunk])
    return bytes(sieve.kept)


def kept_of(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content)
    kept = contents([NewText(str(folder / name), len(content)) for name, content in files.items()], WANTED)
    return {name: kept[str(folder / name)] for name in files if str(folder / name) in kept}


def test_a_short_stream_is_kept_whole():
    assert sifted(LOG[:WHOLE]) == LOG[:WHOLE]


def test_of_a_long_stream_both_ends_and_the_answer_are_kept():
    kept = sifted(b"first" + LOG + ANSWER.encode() + LOG + b"last")
    assert (kept[:5], kept[-4:], ANSWER.encode() in kept) == (b"first", b"last", True)
    assert kept.count(b"left out") == 2
    assert len(kept) < 5 * END


@pytest.mark.parametrize(
    "form", [KEY.encode(), base64.b64encode(b"key=" + KEY.encode()), KEY.encode("utf-16")]
)
def test_a_secret_is_kept_on_whichever_border_it_lies(form):
    for border in (END, WHOLE, WHOLE + END):
        for at in (border - 20, border):
            assert find(KEY, sifted(LOG[:at] + form + LOG[:WHOLE])) == find(KEY, form)


def test_of_many_files_those_that_matter_are_kept(tmp_path):
    packed = gzip.compress(LOG + KEY.encode() + LOG)
    files = {f"{number}.o": b"x" * 200 for number in range(1500)}
    files |= {
        "config.toml": b"#" * 999,
        "clean.log": LOG,
        "end.log": LOG + KEY.encode(),
        "cut.gz": packed[:-50],
    }
    kept = kept_of(tmp_path, files)
    assert kept["config.toml"] == files["config.toml"]
    assert (find(KEY, kept["end.log"]), find(KEY, kept["cut.gz"])) == ("", "in gzip")
    assert "clean.log" not in kept
    assert len(kept) < 100


def test_the_manifests_of_many_packages_neither_fill_the_memory_nor_hide_a_config(tmp_path):
    files = {f"{number}-Cargo.toml": b"#" * 9000 for number in range(300)}
    kept = kept_of(tmp_path, files | {"role.toml": b"#" * 8000, "config.toml": b"#" * 9999})
    assert {"role.toml", "config.toml"} <= kept.keys()
    assert sum(map(len, kept.values())) < WHOLE + END


def test_too_much_in_files_is_refused_unread(tmp_path):
    with pytest.raises(KitError, match="more than 4 GiB of files"):
        contents([NewText(str(tmp_path / "sparse"), abridging.FILES_LIMIT + 1)], WANTED)


@pytest.mark.parametrize("log", ["sys.stderr", "open('build.log', 'w')"])
def test_a_key_in_a_huge_log_is_found_without_holding_the_log(project, log):
    noise = "for _ in range(320): log.write('compiling one more unit\\n' * 2000)\n"
    leak = f"import os, sys\nlog = {log}\n{noise}log.write(os.environ['CODEX_API_KEY'])\n{noise}log.flush()\n"
    project.harness(leak + CAREFUL)
    tracemalloc.start()
    try:
        _, statuses = project.statuses("--rule", "redaction.key-in-logs", "--rule", "exit.success")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert statuses == {"redaction.key-in-logs": "fail", "exit.success": "pass"}
    assert peak < 20 * 2**20, "the log has 30 MB"
