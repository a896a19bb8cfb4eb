"""Trying near misses at every place of an input, and keeping what is refused.

An input is taken apart by its schema. One place at a time is given a sample of each class of value, with all
else as plain as can be. `fake_servers/refusals.py` describes the tree that comes of it, and reads it.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations, count
from string import punctuation
from typing import Any

from ..._base.text import UUID
from ..._base.values import Json
from ...fake_servers.refusals import NOT_ASCII, OTHER, PATH_CLASSES
from ..cutter import MOCK_URL, Cutter
from ..scripts.discovery import id_token
from .session import STATES, USED, Session

WORD = "sample"
_CLASSES = (
    *("empty", "text", "blank", "word", "url", "data url", "mcp name", "id", "missing path"),
    *("token", "lost path", "relative lost path"),
    *(f"{how}{kind}" for how in ("", "relative ") for kind in PATH_CLASSES),
)
_TEXTS = {
    "empty": "",
    "blank": " ",
    "word": WORD,
    "text": f"sample.{NOT_ASCII} te\txt!\n",
    "data url": "data:image/gif;base64,R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=",
    "token": id_token(),
    "mcp name": "mcp__sample__tool",
    "id": "01a00000-0000-7000-8000-000000000000",
}
_CONTENTS = {"file": "Sample text.\n", "empty file": "", "json file": '{"type": "object"}\n'}
_BY_TYPE: Json = {"boolean": True, "integer": 1, "number": 0.5, "string": WORD, "array": [], "object": {}}
#: Where a limit is likely to lie. Any number in codex's complaint is tried first.
_LIMITS = (32, 64, 100, 128, 255, 256, 1000, 1024, 4096, 2**16 - 1, 2**20, 2**31 - 1, 2**32 - 1)
#: The longest strings that are tried. Codex takes seconds over a megabyte, so only a prompt gets that long.
_LONGEST, _LONGEST_TEXT = 2**14 + 1, 2**20 + 1
#: Words that some release took, and that no complaint lists any more.
_PAST_WORDS = ("chat",)
#: Members that name a thread in place of its id, and so go with no other sample.
_SOURCES = ("history", "path")
_NAMES_A_THREAD = re.compile(r"hreadId(s\[\])?$")
#: Taken for a path, a URL loses a slash.
_CUTTER = Cutter({}, [(UUID, "VALUE"), (MOCK_URL, "VALUE"), (r"http:/127\.0\.0\.1:\d+/sample", "VALUE")])
_numbers = count()

#: Gives codex the whole input with this value at one place, and returns its error, if any.
Attempt = Callable[[Any], Json | None]


@dataclass(frozen=True)
class Sample:
    """A string of some class. It is made just before it is sent, since a file or a thread may be used up."""

    kind: str

    def make(self, session: Session) -> str:
        stage = session.stage
        if self.kind in _TEXTS:
            return _TEXTS[self.kind]
        if self.kind.endswith("thread"):
            return session.thread(self.kind)
        if self.kind in ("url", "turn"):
            return f"{stage.model.url}/sample" if self.kind == "url" else session.running_turn()
        path, kind = session.folder / f"sample{next(_numbers)}", self.kind.removeprefix("relative ")
        if kind == "lost path":
            path /= WORD
        elif kind == "folder":
            path.mkdir()
        elif kind in _CONTENTS:
            path.write_text(_CONTENTS[kind])
        return str(path.relative_to(session.folder) if self.kind.startswith("relative") else path)


class Learner:
    """`plain` gives the ordinary value for a member's name, where a word will not do.

    The fake judges the `modelled` members by itself. `known` has the nodes of members that need no trying.
    """

    def __init__(
        self,
        session: Session,
        send: Callable[[Any], Json | None],
        definitions: Json,
        *,
        plain: Json | None = None,
        modelled: tuple[str, ...] = (),
        known: Json | None = None,
    ) -> None:
        self._session, self._send, self._definitions = session, send, definitions
        self._plain, self._modelled, self._known = plain or {}, modelled, known or {}
        #: The strings that samples became in the latest attempt.
        self._made: dict[Sample, str] = {}

    def attempt(self, whole: Any) -> Json | None:
        self._session.renew()
        self._made = {}
        return self._send(self._real(whole))

    def _real(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._real(member) for key, member in value.items()}
        if isinstance(value, list):
            return [self._real(item) for item in value]
        if isinstance(value, Sample) and value not in self._made:
            self._made[value] = value.make(self._session)
        return self._made[value] if isinstance(value, Sample) else value

    def _try(self, attempt: Attempt, value: Any) -> Json | None:
        """The error, with a slot for the value."""
        if not (error := attempt(value)):
            return error
        text = self._made.get(value, "") if isinstance(value, Sample) else value
        values = {"CWD": str(self._session.folder)}
        values |= {"VALUE": text} if isinstance(text, str) and len(text) > 3 else {}
        cut = _CUTTER.cut(error, values)
        return dict(cut | {"message": cut["message"].replace(str(self._session.stage.root), "")[:500]})

    def example(self, schema: Any, name: str = "") -> Any:
        """The plainest value that fits."""
        if name in self._plain:
            return self._plain[name]
        shape = next(shapes(schema, self._definitions), {})
        if "enum" in shape:
            return shape["enum"][0]
        if "properties" in shape:
            return {key: self.example(shape["properties"].get(key), key) for key in shape.get("required", ())}
        if isinstance(shape.get("items"), dict):
            return [self.example(shape["items"], f"{name}[]")]
        if _NAMES_A_THREAD.search(name):
            return Sample(USED)
        if shape.get("type") == "string" and re.search("cwd|path|root", name + json.dumps(schema), re.I):
            return Sample("folder")
        return _BY_TYPE.get(shape.get("type", ""), {"type": "object"})

    def member(self, name: str, schema: Any) -> Json:
        """The node of a member that is given all by itself."""
        return self.learn(schema, lambda value: self.attempt({name: value}), name)

    def entries(self, name: str) -> Json:
        """The node of a table whose entries the fake judges by itself, once they are of the right type."""
        errors = {
            kind: self._try(lambda entry: self.attempt({name: {WORD: entry}}), value)
            for kind, value in _BY_TYPE.items()
        }
        wrong = {kind: it for kind, it in errors.items() if it and it["message"].startswith("invalid ")}
        return {"objects": {"": {"others": {"types": wrong}}}} if wrong else {}

    def learn(self, schema: Any, attempt: Attempt, name: str = "", *, top: bool = False) -> Json:
        """The node of one place."""
        if name in self._modelled:
            return _pruned({"values": _pruned({'""': self._try(attempt, "")})})
        node: Json = {}
        for shape in shapes(schema, self._definitions):
            if "enum" in shape or shape.get("type") == "boolean":
                errors = {json.dumps(it): self._try(attempt, it) for it in shape.get("enum", [True])}
                node["values"] = node.get("values", {}) | _pruned(errors)
            elif shape.get("type") == "string":
                node |= self._strings(attempt, name)
            elif shape.get("type") == "integer":
                node |= self._integers(attempt)
            elif shape.get("type") == "array":
                node |= self._list(shape.get("items"), attempt, name)
            elif shape.get("type") == "object":
                tag = next(iter(self._tag(shape)), "")
                known = node.setdefault("objects", {}).get(tag, {})
                found = self._object(shape, attempt, top)
                if known and "error" in found:
                    # Of two shapes with one tag, the members tell which is meant.
                    found = {
                        "members": {key: {"types": {"string": found["error"]}} for key in shape["required"]}
                    }
                members = found.get("members", {}) | known.get("members", {})
                node["objects"][tag] = known | found | _pruned({"members": members})
            elif shape.get("type") != "number":
                node |= self._anything(attempt, name, shape.get("lists", False))
        if not any(node.get("objects", {}).values()):
            node.pop("objects", None)
        return _pruned(node)

    def _tag(self, shape: Json) -> list[str]:
        words = next(shapes(shape.get("properties", {}).get("type"), self._definitions), {}).get("enum", [])
        return words if len(words) == 1 else []

    def _anything(self, attempt: Attempt, name: str, lists: bool) -> Json:
        """A place whose type no schema gives. With `lists`, the elements of a list are tried too."""
        errors = {kind: self._try(attempt, value) for kind, value in _BY_TYPE.items()}
        wrong: Json = {kind: it for kind, it in errors.items() if it and "invalid type" in it["message"]}
        node: Json = {"types": wrong}
        if "string" not in wrong:
            node |= self._strings(attempt, name)
        if "integer" not in wrong and errors["integer"] is None:
            node |= self._integers(attempt)
        if errors["array"] is None and lists:
            node["items"] = self._anything(lambda item: attempt([item]), "", False)
        # Something that is not empty, or not this very value, might have done.
        for kind in ("boolean", "integer", "number", "array", "object"):
            if kind not in wrong and errors[kind] is not None:
                wrong[kind] = (
                    {} if kind in ("array", "object") or None not in errors.values() else errors[kind]
                )
        if errors["object"] and wrong["object"] == {}:
            node["values"] = {"{}": errors["object"]}
        return _pruned(node)

    def _strings(self, attempt: Attempt, name: str) -> Json:
        if _NAMES_A_THREAD.search(name):
            kinds: tuple[str, ...] = ("empty", "word", "id", *STATES)
            errors = {kind: self._try(attempt, Sample(kind)) for kind in kinds}
            return {"strings": _by_class(dict.fromkeys(_CLASSES, errors["word"]) | errors)}
        longest = _LONGEST_TEXT if name == "text" else _LONGEST
        errors = {kind: self._try(attempt, Sample(kind)) for kind in ("empty", *["url"] * ("url" in name))}
        # Most places take any string, which one long and odd sample shows.
        if not _pruned(errors) and attempt(_TEXTS["text"].ljust(longest, "a")) is None:
            return {}
        for kind in (kind for kind in _CLASSES if kind not in errors):
            if kind.endswith(PATH_CLASSES) and errors["missing path"] is errors["lost path"] is None:
                # Codex does not look at what is there.
                errors[kind] = errors["word"] if kind.startswith("relative") else None
            else:
                errors[kind] = self._try(attempt, Sample(kind))
        node: Json = {"cursor": name == "cursor" and bool(_pruned(errors))}
        if (word := errors.get("word")) is None:
            node["longest"] = self._bound(attempt, lambda length: "a" * length, len(WORD), longest)
            if errors["text"]:
                letters = f" \t\n{NOT_ASCII}" + punctuation * (attempt(WORD + punctuation) is not None)
                refused = "".join(it for it in letters if attempt(f"{WORD}{it}a") is not None)
                node["letters"] = [refused, errors["text"]] if refused else None
        elif listed := re.search(r"unknown variant .*?, expected (.*)", word.get("message", "")):
            words = [*re.findall(r"`(.*?)`", listed[1]), *_PAST_WORDS]
            node["words"] = {it: self._try(attempt, it) for it in words}
        elif (
            (word != errors["empty"] or "did not match" in str(word))
            and not node["cursor"]
            and None not in list(errors.values())[1:]
        ):
            # Codex minds the very value, and wants something that no sample was.
            sure = ("empty", "blank", "missing path")
            errors = {kind: error if kind in sure else {} for kind, error in errors.items()}
        if word is not None and isinstance(plain := self._plain.get(name), str):
            node["words"] = {plain: self._try(attempt, plain)}
        return _pruned(node | {"strings": _by_class(errors)})

    def _integers(self, attempt: Attempt) -> Json:
        if attempt(1) is not None:
            return {"types": {"integer": {}}}
        least = self._bound(attempt, lambda number: -number, -1, 2**63, (0,))
        return {
            "most": self._bound(attempt, int, 1, 2**63 - 1),
            "least": least and [-least[0], -least[1], least[2]],
        }

    def _bound(
        self, attempt: Attempt, make: Callable[[int], Any], low: int, high: int, more: tuple[int, ...] = ()
    ) -> list[Any] | None:
        """The last size that is accepted and the first that is refused, of those that are tried."""
        errors = {high: self._try(attempt, make(high))}
        if (first := errors[high]) is None:
            return None
        said = [int(it) for it in re.findall(r"\d+", first.get("message", "").replace(",", ""))]

        def is_refused(size: int) -> bool:
            errors[size] = self._try(attempt, make(size))
            return errors[size] is not None

        for limits in (said, (*_LIMITS, *more)):
            near = {size + step for size in limits for step in (0, 1)}
            sizes = [low, *sorted(size for size in near if low < size < high), high]
            at = bisect_left(sizes, True, 1, len(sizes) - 1, key=is_refused)
            low, high = sizes[at - 1], sizes[at]
        return [low, high, errors[high]]

    def _list(self, items: Any, attempt: Attempt, name: str) -> Json:
        item = self.example(items, f"{name}[]")
        node: Json = {
            "values": _pruned({"[]": self._try(attempt, [])}),
            "items": self.learn(items, lambda value: attempt([value]), f"{name}[]"),
        }
        if attempt([item]) is None:
            node["repeated"] = self._try(lambda _: attempt([item, item]), WORD)
        return node

    def _object(self, shape: Json, attempt: Attempt, top: bool) -> Json:
        members = shape.get("properties", {})
        base = self.example(shape | {"properties": members})
        if (error := self._try(attempt, base)) is not None:
            # If it holds a made-up string, another string might have done.
            return {"error": {} if repr(WORD) in repr(base) else error}
        given = {key: self.example(it, key) for key, it in members.items() if key not in (*base, *_SOURCES)}
        lifters: dict[str, list[str]] = {}

        def with_member(key: str, value: Any) -> Json | None:
            error = attempt(whole := base | {key: value})
            if not (top and error and " requires " in error["message"]):
                return error
            if (message := error["message"]) not in lifters:
                # A member that is refused for its own sake may still be the one that is wanted.
                others = ((it, attempt(whole | {it: given[it]})) for it in given if it != key)
                lifters[message] = [
                    it
                    for it, then in others
                    if then is None or (then != error and then == attempt(base | {it: given[it]}))
                ]
            return error | {"unless": lifters[message]} if lifters[message] else {}

        if not members and isinstance(others := shape.get("additionalProperties"), dict):
            return _pruned({"others": self.learn(others, partial(with_member, WORD))})
        nodes = {
            key: self._known[key]
            if top and key in self._known
            else self.learn(schema, partial(with_member, key), key)
            for key, schema in members.items()
            if key != "type" or not self._tag(shape)
        }
        found: Json = {}
        if (error := self._try(lambda key: with_member(key, True), "sample_member")) and (
            error["message"].count("unknown field")
        ):
            found["closed"] = [sorted({*members, *re.findall(r"`(\w+)`", error["message"])}), error]
        if top:
            found["conflicts"] = self._conflicts(given, base, attempt)
        return _pruned(found | {"members": {key: node for key, node in nodes.items() if node}})

    def _conflicts(self, given: Json, base: Json, attempt: Attempt) -> list[list[Any]]:
        """Pairs of the `given` members that are each accepted, and refused together."""
        together: Json = {}
        left: list[str] = []

        def add(keys: list[str]) -> None:
            """As many as go together. An accepted request is the costly kind, so they are tried by halves."""
            if attempt(base | together | {key: given[key] for key in keys}) is None:
                together.update({key: given[key] for key in keys})
            elif len(keys) == 1:
                left.extend(keys)
            elif keys:
                add(keys[: len(keys) // 2])
                add(keys[len(keys) // 2 :])

        add(list(given))
        left = [key for key in left if attempt(base | {key: given[key]}) is None]
        pairs = list(combinations(left, 2))
        for key in left:
            others = list(together)
            while others and attempt(base | {it: given[it] for it in (key, *others)}) is not None:

                def is_refused(size: int, key: str = key, others: list[str] = others) -> bool:
                    return attempt(base | {it: given[it] for it in (key, *others[:size])}) is not None

                pairs.append((others.pop(bisect_left(range(len(others)), True, 1, key=is_refused) - 1), key))
        errors = {pair: self._try(attempt, base | {key: given[key] for key in pair}) for pair in pairs}
        return [[*pair, error] for pair, error in errors.items() if error is not None]


def shapes(schema: Any, definitions: Json) -> Iterator[Json]:
    """The alternatives of a schema, each with one type, and without null."""
    if not isinstance(schema, dict):
        yield {}
    elif "$ref" in schema:
        yield from shapes(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    elif parts := schema.get("allOf") or schema.get("anyOf") or schema.get("oneOf"):
        for shape in (shape for part in parts for shape in shapes(part, definitions)):
            shared = {
                "properties": schema.get("properties", {}) | shape.get("properties", {}),
                "required": [*schema.get("required", ()), *shape.get("required", ())],
            }
            yield shape | (shared | {"type": "object"} if "properties" in schema else {})
    else:
        kinds = schema.get("type", "")
        for kind in kinds if isinstance(kinds, list) else [kinds]:
            if kind != "null":
                yield schema | {"type": kind}


def _by_class(errors: Json) -> Json:
    """The error for a word as that of any class, and then the classes that have another."""
    usual = errors["word"]
    return _pruned({OTHER: usual}) | {kind: error for kind, error in errors.items() if error != usual}


def _pruned(node: Json) -> Json:
    """Without what says nothing. An empty error, which is a gap, stands only among errors and is kept."""
    structure = ("types", "values", "strings", "items", "members", "others", "conflicts", "cursor")
    return {
        key: value for key, value in node.items() if value is not None and (value or key not in structure)
    }
