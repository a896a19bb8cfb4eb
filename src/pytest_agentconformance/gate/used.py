"""The changes in protocol and command line that touch what a harness was seen to use."""

from collections.abc import Iterable, Iterator
from typing import Any

from .._base.vocabulary import Transport
from ..fake_servers.codex_config.arguments import CommandLine
from ..model.evidence import Evidence
from ..model.journal import Frame
from ..model.pack import Pack
from .changelog import features_of
from .fields import Shape, differences
from .findings import Change

PROTOCOL_RULES = ("protocol.schema", "protocol.ignored-fields")


def changes_in_use(runs: Iterable[Evidence], old: Pack, new: Pack) -> list[Change]:
    """`runs` are on the old release, where the harness still gets as far as it means to."""
    acts = [act for run in runs for act in (*run.earlier, run)]
    argvs = dict.fromkeys(launch.argv for act in acts for launch in act.launches if launch.transport != "acp")
    changes = [change for argv in argvs for change in _of_command_line(argv, old, new)]
    for act in acts:
        changes += _of_protocol(act, old.read("schema.json"), new.read("schema.json"))
    return sorted(set(changes), key=lambda change: (change.topic, change.subject, change.text))


def _of_command_line(argv: tuple[str, ...], old: Pack, new: Pack) -> Iterator[Change]:
    was, now = (pack.read("grammar.json")["commands"] for pack in (old, new))
    for level in CommandLine(was, argv).levels:
        command = f"codex {level.command}".strip()
        parent, _, word = level.command.rpartition(" ")
        if word and parent in now and word not in now[parent]["subcommands"]:
            yield Change(topic="command line", subject=command, text="is gone", rules=("protocol.argv",))
        elif level.command in was and level.command in now:
            for name, values in level.given.items():
                option, successor = (it[level.command]["options"].get(name) for it in (was, now))
                if option and (text := _of_option(option, successor, values, argv)):
                    subject = f"{command} --{name}"
                    yield Change(topic="command line", subject=subject, text=text, rules=("protocol.argv",))
        named = [*level.given.get("enable", ()), *level.given.get("disable", ())]
        keys = (override.partition("=")[0].strip() for override in level.given.get("config", ()))
        named += [key.removeprefix("features.") for key in keys if key.startswith("features.")]
        yield from _of_features(named, old, new)


def _of_option(option: Any, successor: Any, values: list[str], argv: tuple[str, ...]) -> str | None:
    if successor is None:
        return "is gone"
    typed = {word.partition("=")[0] for word in argv}
    if spellings := typed & {*option["spellings"]} - {*successor["spellings"]}:
        return f"can no longer be spelled {', '.join(sorted(spellings))}"
    if refused := {*values} & {*option.get("choices", ())} - {*successor.get("choices", values)}:
        return f"no longer takes {', '.join(sorted(refused))}"
    return None


def _of_features(names: Iterable[str], old: Pack, new: Pack) -> Iterator[Change]:
    was, now = features_of(old), features_of(new)
    for name in names:
        if now and name in was:
            stage = now[name]["stage"] if name in now else "gone"
            if stage != was[name]["stage"] and stage in ("gone", "removed", "deprecated"):
                yield Change(topic="features", subject=name, text=f"is {stage}", rules=("protocol.config",))


def _of_protocol(act: Evidence, old: Any, new: Any) -> Iterator[Change]:
    serving = {launch.launch for launch in act.launches if launch.transport is Transport.APP_SERVER}
    for frame in act.frames:
        if frame.launch not in serving or frame.fault or "method" not in frame.data:
            continue
        sent, method = frame.direction == "in", frame.event
        section = f"{'client' if sent else 'server'}_{'requests' if frame.is_request else 'notifications'}"
        if method not in old[section]:
            continue
        if method not in new[section]:
            yield _protocol_change(method, "is gone", sent)
            continue
        if sent and method in {*new["experimental"]["methods"]} - {*old["experimental"]["methods"]}:
            yield _protocol_change(method, "now needs the capability experimentalApi", sent)
        replies = act.replies_to(frame) if frame.is_request else []
        parts: list[tuple[str, Frame]] = [("params", frame)]
        parts += [("result", reply) for reply in replies if not reply.fault]
        for part, holder in parts:
            if part in holder.data:
                was, now = (Shape.of([it[section][method][part]], it["definitions"]) for it in (old, new))
                writes = holder.direction == "in"
                for path, text in differences(holder.data[part], was, now, writes):
                    yield _protocol_change(f"{method} {part}{path}", text, writes)


def _protocol_change(subject: str, text: str, sent: bool) -> Change:
    return Change(topic="protocol", subject=subject, text=text, rules=PROTOCOL_RULES if sent else ())
