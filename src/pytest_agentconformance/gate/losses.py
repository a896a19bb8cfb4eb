"""What a release has lost, from the two packs, and how each loss looks in the source of a harness.

A name such as `thread/rollback` can mean nothing else, and counts wherever it stands. A common word counts
only in the form in which codex is given it, or near a word that ties it to codex.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ..fake_servers.codex_config.checks import unknown_key
from ..measure.probes import describe
from ..model.pack import Pack
from .changelog import SECTIONS, features_of, table_of
from .fields import Shape

#: The probes of methods that may stay in the schema and no longer work.
_METHOD_OF_PROBE = {"rollback_works": "thread/rollback"}
_QUOTE = "[\"'`]"
#: What stands between two arguments in a list, or in a builder's calls.
_NEXT_ARGUMENT = rf"{_QUOTE}(?:[\s,\[\](){{}}&]|\.args?|\.into|\.to_string|vec!|args:|\[\]string)+{_QUOTE}"


@dataclass(frozen=True)
class Loss:
    #: As `unused` names it.
    name: str
    text: str
    #: A plain text that every match holds, so that most files need no search.
    word: str
    pattern: str
    #: If given, this has to match within `reach` lines too.
    near: str = ""
    reach: int = 0
    fix: str = ""


def losses(old: Pack, new: Pack) -> list[Loss]:
    found = [*_methods(old, new), *_members(old, new), *_command_line(old, new), *_config(old, new)]
    return list(dict.fromkeys(found))


def _whole(word: str) -> str:
    return rf"(?<![\w/-]){re.escape(word)}(?![\w/-])"


def _quoted(word: str) -> str:
    return rf"{_QUOTE}{re.escape(word)}\\?{_QUOTE}"


def _is_compound(name: str) -> bool:
    return bool(re.search(r"[a-z][A-Z]|\w[-_/]\w", name))


def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _types(method: dict[str, Any]) -> list[str]:
    """The names of a method's own types, which clients that are generated from the schema use."""
    return re.findall(r"#/definitions/(\w+(?:Params|Response|Notification))\b", str(method))


def _methods(old: Pack, new: Pack) -> Iterator[Loss]:
    was, now = (pack.read("schema.json") for pack in (old, new))
    probes = {method: probe for probe, method in _METHOD_OF_PROBE.items()}
    for section in SECTIONS:
        for name, method in was[section].items():
            probe = probes.get(name, "")
            stopped = (old.behaviours.get(probe), new.behaviours.get(probe)) == (True, False)
            if name in now[section] and not stopped:
                continue
            text = "no longer works" if name in now[section] else "is gone"
            text += ": codex no longer sends it" * section.startswith("server")
            fix = about.fix if (about := describe(probe)) else ""
            yield Loss(name, text, name, _whole(name) if "/" in name else _quoted(name), fix=fix)
            for own in (own for own in _types(method) if stopped or own not in now["definitions"]):
                yield Loss(name, text, own, rf"\b{own}\b", fix=fix)


def _members(old: Pack, new: Pack) -> Iterator[Loss]:
    """The fields and enum values that types have lost."""
    schema = old.read("schema.json")
    was, now = schema["definitions"], new.read("schema.json")["definitions"]
    still_known = {name for each in now.values() for name, _ in _properties(each)}
    for name in sorted(name for name in was.keys() & now.keys() if was[name] != now[name]):
        before, after = Shape.of([was[name]], was), Shape.of([now[name]], now)
        owners = [m for part in SECTIONS for m, method in schema[part].items() if name in _types(method)]
        tie = "|".join(map(_whole, [*owners, *filter(_is_compound, [name])]))
        for field in sorted(before.names - after.names):
            is_telling = _is_compound(field) and field not in still_known
            for word in {field, _snake(field)} if is_telling or tie else ():
                near = "" if is_telling else tie
                yield Loss(field, f"is no longer a field of {name}", word, _whole(word), near, reach=12)
        if before.words <= after.words:
            continue
        holders = [key for each in was.values() for key, it in _properties(each) if f"/{name}'" in str(it)]
        tie = "|".join(rf"(?i:\b{word}\b)" for key in (name, *holders) for word in (key, _snake(key)))
        for value in sorted(before.words - after.words):
            text, variant = f"is no longer a value of {name}", value[0].upper() + value[1:]
            yield Loss(value, text, value, _quoted(value), tie, reach=2)
            yield Loss(value, text, name, rf"\b{name}(?:::|\.|)(?i:{re.escape(variant)})\b")


def _properties(schema: Any) -> Iterator[tuple[str, Any]]:
    """Every field that a schema declares, at any depth."""
    if isinstance(schema, dict):
        yield from schema.get("properties", {}).items()
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from _properties(part)


def _command_line(old: Pack, new: Pack) -> Iterator[Loss]:
    was, now = (pack.read("grammar.json")["commands"] for pack in (old, new))
    still_known = {
        word for it in now.values() for each in it["options"].values() for word in each["spellings"]
    }
    for command in sorted(was.keys() & now.keys()):
        typed = f"codex {command}".strip()
        last = typed.split()[-1]
        for word in sorted(was[command]["subcommands"].keys() - now[command]["subcommands"].keys()):
            name = f"{typed} {word}"
            yield Loss(name, "is gone", word, rf"(?i:{last}){_NEXT_ARGUMENT}{word}{_QUOTE}")
            if _is_compound(word):
                yield Loss(name, "is gone", word, _whole(name))
                yield Loss(name, "is gone", word, rf"(?:[\[({{=]|^)\s*{_quoted(word)}", "(?i:codex)", reach=3)
            elif len(word) > 1:
                # At the start of a command, and not of a sentence.
                start = rf"(?:^\s*|{_QUOTE}|[;&|(:] ?|\b(?:exec|npx|then) )"
                yield Loss(name, "is gone", word, rf"{start}{name}(?:\s*$|{_QUOTE}| [-$%{{\"']| exec| list)")
        for key, option in was[command]["options"].items():
            successor = now[command]["options"].get(key, {"spellings": ()})
            for flag in sorted({*option["spellings"]} - {*successor["spellings"]}):
                is_telling = _is_compound(flag[2:]) and flag not in still_known
                near, reach = ("(?i:codex)", 10**6) if is_telling else (_whole(last), 2)
                yield Loss(
                    flag,
                    "is gone" if is_telling else f"is gone from {typed}",
                    flag,
                    _whole(flag),
                    near,
                    reach,
                )
            choices = option.get("choices", ())
            flags = "|".join(map(_whole, option["spellings"]))
            for choice in sorted({*choices} - {*successor.get("choices", choices)}):
                pattern = rf"(?:{flags})(?:[ =]{_QUOTE}?|{_NEXT_ARGUMENT}){_whole(choice)}"
                yield Loss(f"--{key}={choice}", "is no longer accepted", choice, pattern)


def _config(old: Pack, new: Pack) -> Iterator[Loss]:
    was, now = (pack.read("grammar.json")["config"] for pack in (old, new))
    features, successors = features_of(old), features_of(new)
    for name in (name for name, feature in features.items() if feature["stage"] != "removed" and successors):
        if successors.get(name, {"stage": "removed"})["stage"] == "removed":
            yield from _key(f"features.{name}", "is removed")
    aliases, later = (table_of(pack.behaviours.get("feature_aliases")) for pack in (old, new))
    for alias in (alias for alias, feature in aliases.items() if feature and later and not later.get(alias)):
        yield from _key(f"features.{alias}", "no longer switches a feature")
    for key in [*was["types"], *(f"features.{name}" for name in features)]:
        table: Any = ""
        for part in reversed(key.split(".")):
            table = {part: table}
        for keys, text in (
            ("strict_keys", "is no longer a setting"),
            ("override_keys", "is now refused in -c"),
        ):
            if unknown_key(table, now[keys]) and not unknown_key(table, was[keys]):
                yield from _key(key, text, in_files=keys == "strict_keys")
                break
    before, after = (table_of(pack.behaviours.get("retired_settings")) for pack in (old, new))
    settings = [setting for setting, refusal in after.items() if refusal and not before.get(setting)]
    for key, values in was["types"].items():
        if isinstance(values, list) and isinstance(now["types"].get(key), list):
            settings += [f"{key}={value}" for value in values if value not in now["types"][key]]
    yield from _settings(settings)


def _key(key: str, text: str, *, in_files: bool = True) -> Iterator[Loss]:
    table, _, name = key.rpartition(".")
    dotted = re.escape(key).replace(r"\*", r"[^.\s]+")
    if table or _is_compound(name):
        yield Loss(key, text, name, rf"(?<![\w.]){dotted}(?:\s*=(?!=)|{_QUOTE})")
    else:
        yield Loss(key, text, name, rf"(?:-c |--config |{_QUOTE}){dotted}=", "(?i:codex)", reach=10)
    if table == "features" and in_files:
        yield Loss(key, text, name, rf"--(?:en|dis)able(?:[ =]|{_NEXT_ARGUMENT}){_whole(name)}")
    if table and in_files and "*" not in table:
        near = rf"\[{table}\]" + (rf"|\b{table}{_QUOTE}?\s*[:=]\s*\{{" if _is_compound(name) else "")
        yield Loss(key, text, name, rf"(?<![\w.]){name}{_QUOTE}?\s*[:=]\s*(?i:true|false)", near, reach=8)


def _settings(settings: Iterable[str]) -> Iterator[Loss]:
    """A value counts in a `-c` or a TOML file. As a keyword argument it may be a thread's, which differs."""
    for setting in settings:
        key, _, value = setting.partition("=")
        assigned = rf"{re.escape(key)} ?= ?\\?{_QUOTE}?{_whole(value)}"
        text = "is no longer accepted in a config"
        yield Loss(setting, text, value, rf"(?:{_QUOTE}|-c |--config[ =]|\\n){assigned}")
        yield Loss(setting, text, value, rf"^{assigned}")
