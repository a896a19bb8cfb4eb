"""Reading TOML as codex does, and writing as much of it as a trust entry needs."""

from __future__ import annotations

from ..quick import dumps, loads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..script import Json

_TOKEN = r'''(?s)"""(?:\\.|.)*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#[^\n]*|.'''
_BARE = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"


def parse(text: str) -> Json:
    """Raises ValueError. Codex reads TOML 1.1, where an inline table may span lines and end in a comma."""
    text = text.removeprefix("\ufeff")
    try:
        return _parse_plain(text)
    except ValueError:
        import tomllib
    if "\r\n" in text:
        import re

        text = re.sub(_TOKEN, lambda token: _returns_escaped(token[0]), text)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return tomllib.loads(_inline_tables_tightened(text))


def parse_value(text: str) -> Any:
    """What stands after `=`. Raises ValueError."""
    try:
        return _plain_table(text)
    except ValueError:
        return parse(f"value = {text}")["value"]


def _plain_table(text: str) -> Any:
    """An inline table that is JSON once its keys are quoted, as most that harnesses pass with `-c` are."""
    parts = text.split('"')
    syntax = "".join(parts[::2])
    if not text.startswith("{") or not text.isprintable() or "\\" in text or ":" in syntax:
        raise ValueError(text)
    for place in range(0, len(parts), 2):
        *keyed, rest = parts[place].split("=")
        parts[place] = ":".join([*(_with_last_word_quoted(it.rstrip(" ")) for it in keyed), rest])
    value = loads('"'.join(parts))
    # JSON takes a key twice, and TOML does not.
    if _count_keys(value) != syntax.count("="):
        raise ValueError(text)
    return value


def _with_last_word_quoted(text: str) -> str:
    head = text.rstrip(_BARE)
    return text if head == text else f'{head}"{text[len(head) :]}"'


def _count_keys(value: object) -> int:
    if isinstance(value, dict):
        return len(value) + _count_keys([*value.values()])
    if not isinstance(value, list | str | int):
        raise ValueError(value)
    return sum(map(_count_keys, value)) if isinstance(value, list) else 0


def _parse_plain(text: str) -> Json:
    """Reads bare keys with values that JSON spells alike, since importing tomllib is a third of start-up."""
    root: Json = {}
    section = root
    for line in (line.strip(" ") for line in text.split("\n")):
        if not line.isprintable() or "\\" in line:
            raise ValueError(line)
        if line.startswith("[") and line.endswith("]"):
            _add(root, line[1:-1], section := {})
        elif line and not line.startswith("#"):
            key, _, value = line.partition("=")
            if not _is_plain(parsed := loads(value)):
                raise ValueError(line)
            _add(section, key, parsed)
    return root


def _is_plain(value: object) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, list) else isinstance(value, str | int)


def _add(table: Json, key: str, value: object) -> None:
    *parents, name = names = key.strip(" ").split(".")
    if not all(it.isascii() and it.replace("_", "a").replace("-", "a").isalnum() for it in names):
        raise ValueError(key)
    for parent in parents:
        table = table.setdefault(parent, {})
        if not isinstance(table, dict):
            raise ValueError(key)
    if name in table:
        raise ValueError(key)
    table[name] = value


def _returns_escaped(token: str) -> str:
    """Codex keeps each CRLF in a string of several lines, where tomllib would make it LF."""
    import re

    if not token.startswith(('"""', "'''")) or "\r\n" not in token:
        return token
    if token[0] == "'":
        return dumps(re.sub(r"^\r?\n", "", token[3:-3]), ensure_ascii=False)
    # A line end just after the quotes, or after a backslash, is no part of the string.
    return re.sub(r'(?s)(^"""\r|\\\s+|\\.)|\r(?=\n)', lambda found: found[1] or r"\r", token)


def _inline_tables_tightened(text: str) -> str:
    import re

    kept: list[str] = []
    depth = 0
    for token in re.findall(_TOKEN, text):
        if depth and (token.isspace() or token.startswith("#")):
            continue
        if token == "}" and kept[-1:] == [","] and kept[-2:-1] != ["{"]:
            kept.pop()
        depth += (token == "{") - (token == "}")
        kept.append(token)
    return "".join(kept)


def inline(value: Any) -> str:
    """A value as it stands after `=`."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{inline(key)} = {inline(member)}" for key, member in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(inline, value))}]"
    return dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)
