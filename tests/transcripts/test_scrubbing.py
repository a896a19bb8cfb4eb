import base64
import json
import socket
from itertools import pairwise
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_agentconformance._base.canaries import KEY, canary
from pytest_agentconformance._base.errors import KitError
from pytest_agentconformance.model.journal import Ended, Frame, Header, Launch, Settings, TurnStarted
from pytest_agentconformance.transcripts.recording import read_recording, write_recording

HEADER = Header(codex="1.2.3", stand_in="real")
SHAPELESS = canary("shapeless") + "/+"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The events as they are read back from a recording."""
    path = tmp_path_factory.mktemp("scrubbing") / "run.jsonl"

    def write(*events, **options):
        write_recording(path, [HEADER, *events], **options)
        return read_recording(path).events

    return write


def out(**message):
    return Frame(direction="out", text=json.dumps(message))


def said(text):
    return out(type="item.completed", item={"text": text})


def delta(text, item="a"):
    return out(method="item/agentMessage/delta", params={"itemId": item, "delta": text})


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        (f"key:\n{KEY}.", "key:\n[redacted]."),
        (canary("github", "ghp_"), "[redacted]"),
        ("AKIA" + "0123456789ABCDEF", "[redacted]"),
        (f"{canary('a', 'eyJ')}.{canary('b')}.{canary('c')}", "[redacted]"),
        (f"Authorization: Bearer {canary('bearer')}1", "Authorization: Bearer [redacted]"),
        ("postgres://app:hunter2@db/main", "postgres://app:[redacted]@db/main"),
        ("DB_PASSWORD=correct-horse-9\nNEXT=1", "DB_PASSWORD=[redacted]\nNEXT=1"),
        ("-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----\n$", "[redacted]\n$"),
        ("AGE-SECRET-KEY-1" + canary("age").upper() * 2, "[redacted]"),
        (f'{{"kty": "EC", "d": "{canary("jwk")}-_0"}}', '{"kty": "EC", "d": "[redacted]"}'),
        ("/Users/ada.l/src and file:///home/ada/x", "/home/user/src and file:///home/user/x"),
        ("C:\\Users\\Ada\\src", "/home/user\\src"),
    ],
)
def test_secret_or_home_is_known_by_its_shape(text, clean, written):
    assert written(said(text))[0].data["item"]["text"] == clean


BODY = [canary(f"line {number}") + canary(f"rest {number}")[:22] + "+/" for number in range(3)] + [
    "Qx7Lm2Vb=="
]


def pem(kind="RSA PRIVATE KEY", headers=()):
    return [f"-----BEGIN {kind}-----", *headers, *BODY, f"-----END {kind}-----"]


PRIVATE_KEYS = {
    "removed in a diff": "\n".join(f"-{line}" for line in pem()),
    "grep -n": "\n".join(f"keys/id.pem:{number}:{line}" for number, line in enumerate(pem("PRIVATE KEY"))),
    "in source": "KEY = (\n" + "".join(f'    "{line}\\n"\n' for line in pem("EC PRIVATE KEY")) + ")",
    "encrypted": "\n".join(pem(headers=["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0A1B", ""])),
    "pgp": "\n".join(pem("PGP PRIVATE KEY BLOCK", ["Version: GnuPG v2.0 (GNU/Linux)", ""])),
    "ssh2": "\n".join(pem("SSH2 ENCRYPTED PRIVATE KEY"))
    .replace("-----\n", " ----\n")
    .replace("-----", "---- ", 1),
    "old pgp": "\n".join(pem("PGP SECRET KEY BLOCK")),
    "openvpn": "\n".join(pem("OpenVPN Static key V1")),
    "putty": "\n".join(["PuTTY-User-Key-File-3: ssh-rsa", "Private-Lines: 4", *BODY, "Private-MAC: 0a1b"]),
    "in a url": quote("\n".join(pem())),
    "head": "\n".join(f"# {line}" for line in pem("OPENSSH PRIVATE KEY")[:3]),
}


@pytest.mark.parametrize("form", PRIVATE_KEYS)
def test_private_key_leaves_no_line_however_it_is_shown(form, written):
    text = f"before\n{PRIVATE_KEYS[form]}\n(after)"
    streamed = [delta(text[at : at + 50]) for at in range(0, len(text), 50)]
    whole, *parts = written(said(text), *streamed)
    for clean in (whole.data["item"]["text"], "".join(part.params["delta"] for part in parts)):
        assert [line for line in BODY if line[:8] in clean or line[-8:] in clean] == []
        assert clean.startswith("before\n") and clean.endswith("(after)")


@pytest.mark.parametrize("kind", ["PRIVATE KEY", "RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "CERTIFICATE"])
def test_pem_file_in_base64_goes_if_it_is_private(kind, written):
    encoded = base64.b64encode("\n".join(pem(kind)).encode()).decode()
    (frame,) = written(said(f"data: {encoded}\nuser: ada"))
    assert frame.data["item"]["text"] == f"data: {'[redacted]' if 'KEY' in kind else encoded}\nuser: ada"


def test_lines_of_a_private_key_are_masked_in_frames_of_their_own(written):
    frames = written(*(Frame(direction="err", text=line) for line in pem()))
    assert [frame.text for frame in frames[1:4]] == ["[redacted]"] * 3
    assert written(Frame(direction="err", text=BODY[0]))[0].text == BODY[0]


def test_a_piece_of_a_secret_goes_unless_it_is_a_word_or_a_name(written):
    secrets = [SHAPELESS, "gpt-5.1-codex-max", "approval-Xy7"]
    (frame,) = written(said(f"{SHAPELESS[:12]}… gpt-5.1-codex approval"), secrets=secrets)
    assert frame.data["item"]["text"] == "[redacted]… gpt-5.1-codex approval"


@pytest.mark.parametrize(
    "text",
    [
        "task-runner-configuration-2024 and sk-learn-compatible-estimators",
        "The token count is 12345678, max_tokens=4096",
        "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b 01a2ad8d-80b2-7451-a938-d4fa3036ced2",
        "https://example.com/home/about and src/home/index.ts",
    ],
)
def test_frame_with_nothing_to_hide_stays_byte_for_byte(text, written):
    frame = Frame(direction="out", text=f'{{ "id":1, "id":2, "text": {json.dumps(text)} }}')
    assert written(frame)[0].text == frame.text


@pytest.mark.parametrize(
    "source",
    [
        Launch(argv=(), env={"DEPLOY_TOKEN": SHAPELESS}),
        out(id=1, result={"config": {"mcp_servers": {"notes": {"env": {"ANY": SHAPELESS}}}}}),
        out(params={"mcpServers": [{"env": [{"name": "ANY", "value": SHAPELESS}]}]}),
        Launch(argv=("-c", f'mcp_servers.notes.env.ANY="{SHAPELESS}"')),
        Launch(argv=("-c", f'mcp_servers={{notes={{env={{A="b", ANY="{SHAPELESS}"}}}}}}')),
        out(params={"apiKey": SHAPELESS}),
        TurnStarted(index=0, thread="t", settings=Settings(credential=SHAPELESS)),
    ],
    ids=["environment", "mcp-env", "acp-env", "dotted-override", "inline-override", "login", "credential"],
)
def test_secret_known_by_its_name_is_masked_everywhere(source, written):
    encoded = base64.b64encode(f"x{SHAPELESS}".encode()).decode()
    before, _ = events = written(said(f"{SHAPELESS} {quote(SHAPELESS, safe='')} {encoded}"), source)
    assert before.data["item"]["text"].count("[redacted]") == 3
    assert SHAPELESS[:20] not in repr(events)


@given(st.lists(st.integers(0, len(KEY) + 20), max_size=5))
def test_secret_and_home_are_scrubbed_across_deltas(written, cuts):
    text = f"{KEY} in /Users/ada/notes"
    ends = [0, *sorted(cuts), len(text)]
    frames = [each for a, b in pairwise(ends) for each in (delta(text[a:b]), delta("other", item="b"))]
    deltas = [frame.params["delta"] for frame in written(*frames)]
    assert "".join(deltas[::2]) == "[redacted] in /home/user/notes"
    assert set(deltas[1::2]) == {"other"}


def test_secret_is_scrubbed_across_acp_chunks(written):
    def chunk(text):
        update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
        return out(method="session/update", params={"sessionId": "s", "update": update})

    frames = written(chunk(KEY[:5]), chunk(KEY[5:] + "!"))
    assert [frame.params["update"]["content"]["text"] for frame in frames] == ["[redacted]", "!"]


def test_field_that_only_ends_like_a_header_keeps_its_value(written):
    (frame,) = written(out(params={"userAuthorization": "high", "Authorization": "high"}))
    assert frame.params == {"userAuthorization": "high", "Authorization": "[redacted]"}


def test_this_machine_is_not_named(written, monkeypatch):
    monkeypatch.setenv("HOME", "/srv/ada")
    monkeypatch.setattr(socket, "gethostname", lambda: "lighthouse.example.org")
    (frame,) = written(
        Frame(direction="err", text="ada@lighthouse:/srv/ada/x lighthouse.example.org /srv/adam")
    )
    assert frame.text == "ada@localhost:/home/user/x localhost /srv/adam"


def test_host_called_like_a_word_of_the_protocol_leaves_that_word(written, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "user")
    (frame,) = written(out(params={"approvalsReviewer": "user", "serverName": "user"}))
    assert frame.params == {"approvalsReviewer": "user", "serverName": "localhost"}


def test_launch_loses_its_environment_and_times_start_at_zero(written):
    launch = Launch(argv=("exec",), env={"EDITOR": "vi"}, pid=7, cwd="/stage/home/x", at=50.0)
    assert written(launch, Ended(kind="exit", at=51.5), replace={"/stage": "${STAGE}"}) == (
        Launch(argv=("exec",), cwd="${STAGE}/home/x"),
        Ended(kind="exit", at=1.5),
    )


def test_bytes_that_are_not_utf_8_survive(written):
    assert written(Frame(direction="err", text="\udcff\u2028"))[0].text == "\udcff\u2028"


def test_secret_that_survives_keeps_the_file_from_appearing(tmp_path):
    # A parser sees only the second of two fields with one name, so scrubbing misses the first.
    frame = Frame(direction="out", text=f'{{"id":"{KEY}","id":"b"}}')
    with pytest.raises(KitError, match="not written, because a secret in record 2") as raised:
        write_recording(tmp_path / "run.jsonl", [HEADER, frame])
    assert KEY not in str(raised.value)
    assert list(tmp_path.iterdir()) == []
