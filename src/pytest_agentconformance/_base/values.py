"""JSON values: changing every text in one, and taking out what differs from run to run."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

Json = dict[str, Any]

#: A pattern, and what stands for its matches.
Swap = tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]


def normalise(text: str, names: Mapping[str, str], swaps: Iterable[Swap] = ()) -> str:
    """Fixed words for a run's own paths and ids, which `names` has, and then for all that `swaps` match."""
    for known, name in names.items():
        text = text.replace(known, name)
    for pattern, word in swaps:
        text = pattern.sub(word, text)
    return text


def texts_in(value: Any) -> Iterator[str]:
    """Each text in a JSON value, without the names of its fields."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def map_texts(value: Any, change: Callable[[str], str], spare: Collection[str] = ()) -> Any:
    """A copy of a JSON value or a pydantic model with each text changed, but for a model's `spare` fields."""
    if isinstance(value, dict):
        return {map_texts(key, change): map_texts(item, change, spare) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map_texts(item, change, spare) for item in value)
    if hasattr(value, "model_copy"):
        fields = {n: getattr(value, n) for n in type(value).model_fields} | (value.model_extra or {})
        changed = {n: map_texts(v, change, spare) for n, v in fields.items() if n not in spare}
        copy = value.model_copy(update=changed)
        # Cached properties hold the old texts, and another thread may add one at any time.
        for name in vars(copy).keys() - fields.keys():
            del vars(copy)[name]
        return copy
    return change(value) if type(value) is str else value
