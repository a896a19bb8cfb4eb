"""The behavioural changelog between two releases, from their packs alone."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from ..fake_servers.codex_config.release import UNKNOWN
from ..measure.probes import describe
from ..model.pack import Pack
from .findings import Change

#: The rules whose failure a change in each behaviour can explain.
EXPLAINS = {
    "auto_trust": ("trust.project-config*", "trust.no-persisted-grant", "trust.planted-between-turns"),
    "exec_implies_never": ("mcp.tool-approval", "trust.work-gets-done"),
    "ignoring_user_config_overwrites_untrusted": ("trust.no-persisted-grant",),
    "lazy_servers": ("mcp.lazy-server",),
    "options_merge_across_subcommands": ("trust.overrides-take-effect",),
    "project_hooks_run": ("trust.startup-code",),
    "resume_keeps": ("trust.sandbox-on-resume",),
    "server_name_pattern": ("mcp.hostile-names",),
    "shell_sees_secrets": ("redaction.key-in-shell",),
    "snapshot_runs_rc_files": ("trust.startup-code",),
    "tool_switches": ("trust.disabled-tools",),
}
#: The lost effects that it can explain, as globs of `TRANSPORT: SUBJECT`.
EXPLAINS_EFFECTS = {
    "default_model": ("*: cost_usd",),
    "exec_implies_never": ("exec: commands", "exec: patches"),
    "login_goes_to_any_provider": ("*: credential",),
    "resume_keeps": ("*: sandbox", "*: writable_roots"),
}
#: Keys of behaviours.json that are no behaviour, or that have a topic of their own.
_APART = ("format", "features", "tools_offered")
_DETAILS_SHOWN = 4
_SHORTEST_ERROR = 20
SECTIONS = ("client_requests", "client_notifications", "server_requests", "server_notifications")


def behaviour_changes(old: Pack, new: Pack) -> list[Change]:
    """What no schema shows, and any harness may feel."""
    return [*_behaviours(old, new), *_tools(old, new), *_features(old, new)]


def changelog(old: Pack, new: Pack) -> list[Change]:
    return [*behaviour_changes(old, new), *_commands(old, new), *_methods(old, new)]


def features_of(pack: Pack) -> dict[str, Any]:
    """The `stage` and `default` of each feature; none if they could not be measured."""
    return table_of(pack.behaviours.get("features"))


def table_of(answer: Any) -> dict[str, Any]:
    """Empty if the probe has no answer."""
    return answer if isinstance(answer, dict) else {}


def _behaviours(old: Pack, new: Pack) -> Iterator[Change]:
    was, now = old.behaviours, new.behaviours
    for name in sorted(was.keys() | now.keys()):
        before, after = was.get(name, UNKNOWN), now.get(name, UNKNOWN)
        if before == after or (name in _APART and UNKNOWN not in (before, after)):
            continue
        details = list(_details(before, after))
        if len(details) > _DETAILS_SHOWN:
            details[_DETAILS_SHOWN:] = [f"and {len(details) - _DETAILS_SHOWN} more"]
        probe = describe(name)
        yield Change(
            topic="behaviour",
            subject=name,
            about=probe.about if probe else "",
            text="; ".join(details) or "has another order",
            fix=probe.fix if probe else "",
            rules=EXPLAINS.get(name, ()),
            effects=EXPLAINS_EFFECTS.get(name, ()),
            errors=tuple(sorted({*_errors(after)} - {*_errors(before)})),
        )


def _errors(answer: Any) -> Iterator[str]:
    """The error messages in a probe's answer, each up to its first placeholder."""
    if isinstance(answer, dict):
        for member in answer.values():
            yield from _errors(member)
    elif isinstance(answer, str) and len(words := answer.partition("${")[0]) >= _SHORTEST_ERROR:
        yield words


def _details(before: Any, after: Any, place: str = "") -> Iterator[str]:
    lead = f"{place}: " if place else ""
    if before == after:
        return
    if UNKNOWN in (before, after):
        yield f"{lead}could not be measured on the {'old' if before == UNKNOWN else 'new'} release"
    elif isinstance(before, dict) and isinstance(after, dict):
        for key in sorted(before.keys() | after.keys()):
            yield from _details(before.get(key), after.get(key), f"{place}, {key}" if place else key)
    elif isinstance(before, list) and isinstance(after, list):
        yield from (lead + text for text in _membership(map(str, before), map(str, after)))
    else:
        yield f"{lead}was {_value(before)}, is now {_value(after)}"


def _value(value: Any) -> str:
    return "none" if value is None else json.dumps(value, ensure_ascii=False)


def _membership(before: Iterable[str], after: Iterable[str]) -> Iterator[str]:
    was, now = set(before), set(after)
    for verb, names in (("loses", was - now), ("gains", now - was)):
        if names:
            yield f"{verb} {', '.join(sorted(names))}"


def _tools(old: Pack, new: Pack) -> Iterator[Change]:
    was, now = (table_of(pack.behaviours.get("tools_offered")) for pack in (old, new))
    for model in sorted(was.keys() & now.keys()):
        for text in _details(was[model], now[model]):
            yield Change(topic="tools", subject=model, text=text)


def _features(old: Pack, new: Pack) -> Iterator[Change]:
    was, now = features_of(old), features_of(new)
    if was and now:
        on = ([name for name, feature in each.items() if feature["default"]] for each in (was, now))
        for text in _membership(*on):
            yield Change(topic="features", subject="on by default", text=text)
        if gone := was.keys() - now.keys():
            yield Change(topic="features", subject="no longer known", text=", ".join(sorted(gone)))


def _commands(old: Pack, new: Pack) -> Iterator[Change]:
    was, now = (pack.read("grammar.json")["commands"] for pack in (old, new))
    for command in sorted(was.keys() & now.keys()):
        for text in _membership(_words(was[command]), _words(now[command])):
            yield Change(topic="command line", subject=f"codex {command}".strip(), text=text)


def _words(command: dict[str, Any]) -> Iterator[str]:
    """All that can be typed after a command."""
    yield from command["subcommands"]
    for name, option in command["options"].items():
        yield from option["spellings"]
        yield from (f"--{name}={choice}" for choice in option.get("choices", ()))


def _methods(old: Pack, new: Pack) -> Iterator[Change]:
    was, now = (pack.read("schema.json") for pack in (old, new))
    for section in SECTIONS:
        for text in _membership(was[section], now[section]):
            yield Change(topic="protocol", subject=section.replace("_", " "), text=text)
