import base64
import html
import json
import re
import shlex
import textwrap
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_agentconformance._base.masker import Masker
from pytest_agentconformance.model.journal import Frame


def signs(escape, which="[^A-Za-z0-9]"):
    return lambda secret: re.sub(which, lambda found: escape(found[0]), secret)


#: Ways in which a harness may print a secret.
SPELLINGS = {
    "typed": str,
    "url": lambda secret: f"postgres://app:{quote(secret, safe='')}@db/main",
    "path": quote,
    "form": quote_plus,
    "json": json.dumps,
    "json in json": lambda secret: json.dumps(json.dumps(secret, ensure_ascii=False)),
    "php": lambda secret: json.dumps(secret).replace("/", "\\/"),
    "repr": repr,
    "html": html.escape,
    "shell": shlex.quote,
    "printf %q": lambda secret: "".join(f"\\{char}" if char in " '\"$\\&<!" else char for char in secret),
    "base64": lambda secret: base64.b64encode(secret.encode()).decode(),
    "basic": lambda secret: base64.b64encode(f"app:{secret}".encode()).decode(),
    "urlsafe": lambda secret: base64.urlsafe_b64encode(f"a:{secret}!".encode()).decode(),
    "go json": signs(lambda sign: f"\\u{ord(sign):04x}", "[<&]"),
    ".net json": signs(lambda sign: f"\\u{ord(sign):04X}"),
    "go url": lambda secret: quote(secret, safe="$&+"),
    "url in a url": lambda secret: quote(quote(secret, safe="")),
    "entities": signs(lambda sign: f"&#{ord(sign)};"),
    "bytes": lambda secret: repr(secret.encode()),
    "octal": signs(lambda sign: "".join(f"\\{byte:03o}" for byte in sign.encode())),
    "url in base64": lambda secret: base64.b64encode(f"db://a:{quote(secret, safe='')}@h".encode()).decode(),
    "wrapped": lambda secret: "\n".join(textwrap.wrap(secret, 5, drop_whitespace=False)),
    "streamed": lambda secret: "".join(f"data: {secret[at : at + 4]}\n" for at in range(0, len(secret), 4)),
    "shortened": lambda secret: f"{secret[:9]}…{secret[-8:]}",
}


@st.composite
def passwords(draw):
    """Four groups of letters and digits, none of them twice, between characters that get escaped."""
    letters = "".join(draw(st.permutations("BCDFGHJKLMNPQRSVWXYZ2346789")))
    marks = draw(st.lists(st.sampled_from("/+@ '\"$\\&<é%!"), min_size=4, max_size=4))
    return "".join(mark + letters[6 * group : 6 * group + 6] for group, mark in enumerate(marks))


def shows(text, secret):
    """Whether five characters in a row of a secret can be read, as they are or in base64."""
    data = secret.encode()
    groups = [base64.b64encode(data[at : at + 6]).decode() for at in range(len(data) - 5)]
    return any(part in text for part in groups + [secret[at : at + 5] for at in range(len(secret) - 4)])


@pytest.mark.parametrize("spelling", SPELLINGS)
@settings(max_examples=12)
@given(passwords())
def test_no_spelling_shows_a_secret(spelling, secret):
    text = f"before {SPELLINGS[spelling](secret)} after"
    masked = Masker({"PASSWORD": secret}).text(text)
    assert "[$PASSWORD]" in masked and not shows(masked, secret)
    assert masked.startswith("before ") and masked.endswith(" after")


@pytest.mark.parametrize(
    "spelled",
    [r"p@s/w\u002Br\u0026d9", "p%40s%2Fw+r&d9", "p%2540s%252Fw%252Br%2526d9", "p@s&#x2F;w+r&amp;d9"],
)
def test_a_short_password_is_masked_whichever_of_its_signs_are_escaped(spelled):
    masker = Masker({"K": "p@s/w+r&d9"}, None)
    assert masker.text(f"({spelled}) p%41s/w+r&d9") == "([$K]) p%41s/w+r&d9"


def test_a_secret_that_was_escaped_and_then_cut_is_masked():
    masker = Masker({"K": "<K2SNM9!J4GFLR/DZCH6W!X7VPBY"})
    assert masker.text("…GFLR%252FDZCH or SNM9&#33;J4GF…") == "…[$K] or [$K]…"


@pytest.mark.parametrize("sign", "/'\"\\é")
def test_masked_json_is_still_json(sign):
    secret = f"{sign}Zq7Lm2Vb9K{sign}"
    masked = Masker({"K": secret}, None).text(json.dumps([secret, f'\\{secret}"']))
    assert ["[$K]" in text for text in json.loads(masked)] == [True, True]


def test_a_secret_is_followed_through_the_texts_of_a_value():
    frames = [{"delta": part} for part in ("key: Zq7", "Lm2V", "b9Kd", "X4w.")]
    masked = Masker({"K": "Zq7Lm2Vb9KdX4w"}).value(frames)
    assert [frame["delta"] for frame in masked] == ["key: [$K]", "[$K]", "[$K]", "[$K]."]


def test_the_password_of_a_connection_string_is_masked_decoded_too():
    masker = Masker({"DB": "postgres://app:p%40s%2Fs%2B1x@db/main"})
    assert masker.text("login failed for p@s/s+1x") == "login failed for [$DB]"


def test_a_switch_or_a_piece_of_a_path_is_no_secret():
    text = '{"ok": true, "shell": "/usr/local/bin/sh", "n": 1}'
    assert Masker({"CI": "true", "N": "1", "PATH": "/usr/local/bin:/usr/bin"}).text(text) == text


def test_a_frame_is_masked_alike_whether_or_not_it_has_been_parsed():
    secret = "BCDFGH2346JKLMNP"
    frame = Frame(launch=1, at=0, direction="out", text=json.dumps({"text": secret}))
    masker = Masker({"PASSWORD": secret})
    before = masker.value(frame)
    assert frame.data == {"text": secret}
    after = masker.value(frame)
    assert vars(after) == vars(before)
    assert after.data == {"text": "[$PASSWORD]"}
