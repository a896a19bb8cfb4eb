"""`json` and `signal` on their C halves alone.

Importing the modules themselves brings in `re`, `enum` and `collections`, a fifth of a whole turn's time.
Whatever is unusual, every error included, is left to the real `json`. The halves are private, so on a
Python where they are missing or work otherwise, `json` does it all.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable
    from typing import Any
else:
    try:
        import _signal as signal
    except ImportError:
        import signal

__all__ = ["dumps", "loads", "signal"]


class _AsJsonDoes:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def loads(data: str | bytes) -> Any:
    try:
        text = (data if isinstance(data, str) else data.decode()).strip(" \t\r\n")
        value, end = _scan(text, 0)
        if end == len(text):
            return value
    # Before Python 3.12 the scanner cannot word an error unless `json` has been imported.
    except (StopIteration, ValueError, SystemError):
        pass
    import json

    return json.loads(data)


def _unserialisable(value: object) -> Any:
    raise TypeError(f"{type(value).__name__} is not JSON")


def dumps(
    value: object,
    *,
    ensure_ascii: bool = True,
    separators: tuple[str, str] = (", ", ": "),
    default: Callable[[Any], Any] = _unserialisable,
    sort_keys: bool = False,
) -> str:
    quote = _json.encode_basestring_ascii if ensure_ascii else _json.encode_basestring
    comma, colon = separators
    encode = _json.make_encoder({}, default, quote, None, colon, comma, sort_keys, False, True)
    return "".join(encode(value, 0))


try:
    import _json

    _scan = _json.make_scanner(_AsJsonDoes)  # type: ignore[arg-type]
    _SAMPLE = '{"a": [1, 0.5, null]}'
    if dumps(_scan(_SAMPLE, 0)[0]) != _SAMPLE:
        raise ValueError
except (ImportError, AttributeError, TypeError, ValueError):
    from json import dumps, loads  # type: ignore[assignment]
