"""Telling a secret by its shape, or by the name under which it is kept."""

import base64
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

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
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
)
TOKEN = re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(_TOKENS)})", re.ASCII)
#: In each of these the last group, or else the whole match, is the secret.
SHAPES = (
    TOKEN,
    re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\:,]*(?:-----END [A-Z ]*PRIVATE KEY-----)?"),
    re.compile(r"(?:Bearer|bearer|Basic) ((?=[\w.~+/=-]*[\d=])[\w.~+/=-]{12,})"),
    re.compile(r"://[^\s/:@\"]{0,200}:([^\s/@\"\[]{1,200})@"),
    re.compile(rf"(?i){_NAME}\\?[\"']? ?[=:] ?\\?[\"']?((?=[\w.~+/=-]*\d)[\w.~+/=-]{{8,}})"),
)
#: An argument of `-c` that sets such a table: one of its keys, or all of it inline.
_OVERRIDE = re.compile(r"\.(?:env|http_headers)\.[\w-]+ ?=(.*)|\b(?:env|http_headers)\"? ?= ?\{([^{}]*)\}")


def overridden_secrets(argument: str) -> Iterator[str]:
    """The values that a command-line argument puts into a private table."""
    for one, inline in _OVERRIDE.findall(argument):
        values = [one.strip(" \"'"), *re.findall(r"= ?\"([^\"]*)\"", inline)]
        yield from filter(is_distinctive, values)


def names_secret(name: str, table: str = "") -> bool:
    """Whether the text under `name`, in the table or object called `table`, is to be kept private."""
    return table in _SECRET_TABLES or _SECRET_NAME.search(name[-40:]) is not None


def is_distinctive(text: str) -> bool:
    """Whether a text can be masked wherever it occurs without taking words and paths with it."""
    plain = re.fullmatch(r"[A-Z]?[a-z_-]{0,23}|[A-Z_]*|[\d.]*|[/~$].*|\w+://[^@?]*", text)
    return len(text) >= 8 and text != MASK and not plain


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
    """A secret as typed, JSON-escaped, URL-encoded, and inside base64 at each alignment."""
    data = secret.encode(errors="replace")
    forms = {secret, json.dumps(secret)[1:-1], repr(secret)[1:-1], quote(data, safe="")}
    for skipped in range(3):
        whole = data[skipped : len(data) - (len(data) - skipped) % 3]
        if len(whole) >= 12:
            forms.add(base64.b64encode(whole).decode())
    return forms
