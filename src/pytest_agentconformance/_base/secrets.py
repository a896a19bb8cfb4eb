"""Telling a secret by its shape, or by the name under which it is kept."""

import base64
import html
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from .escapes import Unescaped

MASK = "[redacted]"

_NAME = (
    r"(?:(?:api|access|secret|private|license)[_-]?key|_key|token|secret|passw(?:or)?d|passphrase"
    r"|(?<![a-z])authorization|cookie|credentials?|account[_-]?id|installation[_-]?id)"
)
_SECRET_NAME = re.compile(rf"(?i)(?<!env){_NAME}$")
#: Tables in which codex's config keeps what an MCP server or a provider is handed.
_SECRET_TABLES = frozenset({"env", "http_headers", "headers"})

_TOKENS = (
    r"sk-(?=[\w-]*[\dA-Z])[\w-]{16,}",
    r"[sr]k_(?:live|test)_\w{16,}",
    r"(?:gh[pousr]|github_pat|npm|hf)_(?=\w*[\dA-Z])\w{30,}",
    r"(?:glpat|xox[abeprs]|xapp|pypi)-(?=[\w-]*\d)[\w-]{18,}",
    r"(?:AKIA|ASIA)[0-9A-Z]{16}",
    r"AIza[\w-]{35}",
    r"AGE-SECRET-KEY-1[A-Z\d]{50,}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
)
TOKEN = re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(_TOKENS)})", re.ASCII)
#: The lines around a private key: PEM's, PGP's, SSH2's and OpenVPN's, in a URL too, and then PuTTY's.
_ARMOUR = r"[A-Za-z\d %+]{1,40}(?:(?:PRIVATE|SECRET)(?: |%20|\+)KEY(?: BLOCK)?|Static key V1)[ -]----"
_BEGIN, _END = rf"(?:----[ -]BEGIN{_ARMOUR}|Private-Lines: )", rf"(?:----[ -]END{_ARMOUR}|Private-MAC: \w+)"
KEY_ARMOUR = re.compile(f"{_BEGIN}|{_END}")
#: A line of a private key whose first or last line was cut off, or came apart. Only in a run that shows one.
KEY_LINE = re.compile(
    r"(?a)(?<![\w+/])(?=[\w+/]{0,80}[a-z])(?=[\w+/]{0,80}[A-Z])[A-Za-z\d+/]{60,80}(?![\w+/])=*"
)
#: In each of these the last group, or else the whole match, is the secret.
SHAPES = (
    TOKEN,
    re.compile(rf"(?s){_BEGIN}(?:(?:(?!----[ -]BEGIN).){{0,50000}}?{_END}|[\w\s+/=\\:,%]*)"),
    # A whole PEM file in base64, as in a kubeconfig: `-----BEGIN`, and `PRIVATE` at each alignment.
    re.compile(r"LS0tLS1CRUdJTi[A-Za-z\d+/]{0,20}?(?:UFJJVkFUR|BSSVZBVE|QUklWQVRF)[A-Za-z\d+/]*=*"),
    # The private members of a JSON Web Key.
    re.compile(r'"(?:d|p|q|dp|dq|qi|k)\\?": ?\\?"([\w-]{43,})'),
    re.compile(r"(?:Bearer|bearer|Basic) ((?=[\w.~+/=-]*[\d=])[\w.~+/=-]{12,})"),
    re.compile(r"://[^\s/:@\"]{0,200}:([^\s/@\"\[]{1,200})@"),
    re.compile(rf"(?i){_NAME}\\?[\"']? ?[=:] ?\\?[\"']?((?=[\w.~+/=-]*\d)[\w.~+/=-]{{8,}})"),
)
#: An argument of `-c` that sets such a table: one of its keys, or all of it inline.
_OVERRIDE = re.compile(r"\.(?:env|http_headers)\.[\w-]+ ?=(.*)|\b(?:env|http_headers)\"? ?= ?\{([^{}]*)\}")
#: A password or a base64 key may start with a slash too, but hardly with a folder's name.
_PATH = re.compile(r"(?:/[A-Z]?[a-z\d_.-]*|~\w*|\$\{?[A-Z_]+\}?)(?:[/:].*)?")


def overridden_secrets(argument: str) -> Iterator[str]:
    """The values that a command-line argument puts into a private table."""
    for one, inline in _OVERRIDE.findall(argument):
        values = [one.strip(" \"'"), *re.findall(r"= ?\"([^\"]*)\"", inline)]
        yield from filter(is_distinctive, values)


def names_secret(name: str, table: str = "") -> bool:
    """Whether the text under `name`, in the table or object called `table`, is to be kept private."""
    return table in _SECRET_TABLES or _SECRET_NAME.search(name[-40:]) is not None


def is_path(text: str) -> bool:
    return _PATH.fullmatch(text) is not None


def is_distinctive(text: str) -> bool:
    """Whether a text can be masked wherever it occurs without taking words and paths with it."""
    plain = re.fullmatch(r"[A-Z]?[a-z_-]{0,23}|[A-Z_]*|[\d.]*|\w+://[^@?]*", text)
    return len(text) >= 8 and text != MASK and not plain and not is_path(text)


def looks_random(text: str) -> bool:
    """Whether a text is unlike a name too, such as `gpt-5.1-codex`, and so occurs nowhere by chance."""
    return is_distinctive(text) and re.search(r"[^a-z\d_./: -]|(?=[a-z]{0,7}\d)[a-z\d]{8}", text) is not None


def named_secrets(value: Any, name: str = "", table: str = "") -> Iterator[str]:
    """The texts in a JSON value that their names give away."""
    if isinstance(value, str):
        if names_secret(name, table) and is_distinctive(value):
            yield value.removeprefix("Bearer ")
    elif isinstance(value, list):
        for item in value:
            yield from named_secrets(item, name, table)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from named_secrets(item, field_name(value, key), name if key != "name" else "")


def field_name(parent: dict[str, Any], key: str) -> str:
    """A field's name. ACP spells a table as a list of `{name, value}`."""
    return parent["name"] if key == "value" and isinstance(parent.get("name"), str) else key


def spellings(secret: str) -> set[str]:
    """A secret as typed, and as JSON, Python, URLs, shells, HTML and base64 most often spell it.

    The password of a connection string is a secret of its own.
    """
    data = secret.encode(errors="replace")
    escaped = {json.dumps(secret, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False)}
    escaped |= {json.dumps(form)[1:-1] for form in escaped} | {form.replace("/", "\\/") for form in escaped}
    in_urls = {quote(data, safe) for safe in ("", "/", "!*'()")} | {quote_plus(data)}
    in_urls |= {re.sub("%..", lambda found: found[0].lower(), form) for form in in_urls}
    in_shells = {secret.replace("'", quoted) for quoted in ("'\\''", "'\"'\"'", "''")}
    in_shells |= {re.sub(special, r"\\\g<0>", secret) for special in (r"[^\w@%+=:./-]", r'["$`\\]')}
    forms = {secret, repr(secret)[1:-1], html.escape(secret), *escaped, *in_urls, *in_shells}
    # It may hold what looks like an escape, and a reader of the text around it would undo that too.
    forms.add(Unescaped(secret).text)
    forms.update(*map(_in_base64, {data, quote(data, "").encode(), json.dumps(secret)[1:-1].encode()}))
    passwords = {unquote(found) for found in re.findall(r"://[^/:@]*:(.+)@", secret)}
    return forms.union(*map(spellings, filter(is_distinctive, passwords)))


def _in_base64(data: bytes) -> set[str]:
    """Inside a longer text base64 has three alignments, and only whole groups of three bytes hold still."""
    groups = (data[skipped : len(data) - (len(data) - skipped) % 3] for skipped in range(3))
    parts = [part for part in (data, *groups) if len(part) >= 6]
    return {encode(it).decode() for encode in (base64.b64encode, base64.urlsafe_b64encode) for it in parts}
