"""The changes in protocol and command line that touch what a harness was seen to use."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .._base.vocabulary import Transport
from ..fake_servers.codex_config.arguments import CommandLine
from ..model.evidence import Evidence
from ..model.journal import Frame, Launch
from ..model.pack import Pack
from .changelog import features_of
from .fields import Shape, differences
from .findings import Change

PROTOCOL_RULES = ("protocol.schema", "protocol.ignored-fields")


def changes_in_use(runs: Iterable[Evidence], old: Pack, new: Pack) -> list[Change]:
    """`runs` are on the old release, where the harness still gets as far as it means to."""
    acts = [act for run in runs for act in (*run.earlier, run)]
    changes = {it for act in acts for it in changes_in_conversation(act.launches, act.frames, old, new)}
    return sorted(changes, key=lambda change: (change.topic, change.subject, change.text))


def changes_in_conversation(
    launches: Sequence[Launch], frames: Sequence[Frame], old: Pack, new: Pack
) -> Iterator[Change]:
    for launch in launches:
        if launch.transport is not Transport.ACP:
            yield from _of_command_line(launch.argv, old, new)
        if launch.transport is Transport.APP_SERVER:
            own = [frame for frame in frames if frame.launch == launch.launch and not frame.fault]
            yield from _of_protocol(own, old.read("schema.json"), new.read("schema.json"))


def _of_command_line(argv: tuple[str, ...], old: Pack, new: Pack) -> Iterator[Change]:
    was, now = (pack.read("grammar.json")["commands"] for pack in (old, new))
    for level in CommandLine(was, argv).levels:
        command = f"codex {level.command}".strip()
        parent, _, word = level.command.rpartition(" ")
        if word and parent in now and word not in now[parent]["subcommands"]:
            yield _argv_change(command, "is gone")
        elif level.command in was and level.command in now:
            for name, values in level.given.items():
                option, successor = (it[level.command]["options"].get(name) for it in (was, now))
                if option and (text := _of_option(option, successor, values, argv)):
                    yield _argv_change(f"{command} --{name}", text)
        named = [*level.given.get("enable", ()), *level.given.get("disable", ())]
        keys = (override.partition("=")[0].strip() for override in level.given.get("config", ()))
        named += [key.removeprefix("features.") for key in keys if key.startswith("features.")]
        yield from _of_features(named, old, new)


def _argv_change(subject: str, text: str) -> Change:
    return Change(topic="command line", subject=subject, text=text, rules=("protocol.argv",), is_refused=True)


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
                yield Change(
                    topic="features",
                    subject=name,
                    text=f"is {stage}",
                    rules=("protocol.config",),
                    is_refused=stage != "deprecated",
                )


def _of_protocol(frames: Sequence[Frame], old: Any, new: Any) -> Iterator[Change]:
    #: By whether the harness made it and by id: the requests, each with its section of the schema.
    requests: dict[tuple[bool, int, str], tuple[str, str]] = {}
    for frame in frames:
        sent, id = frame.direction == "in", repr(frame.data.get("id"))
        if "method" in frame.data:
            method, part = frame.event, "params"
            section = (
                f"{'client' if sent else 'server'}_{'requests' if frame.is_request else 'notifications'}"
            )
            if method in old[section] and method not in new[section]:
                yield _protocol_change(method, "is gone", sent)
            elif sent and method in {*new["experimental"]["methods"]} - {*old["experimental"]["methods"]}:
                text = "now needs the capability experimentalApi"
                yield Change(topic="protocol", subject=method, text=text, rules=PROTOCOL_RULES)
            requests[sent, frame.connection, id] = (section, method)
        elif frame.is_reply and (not sent, frame.connection, id) in requests:
            (section, method), part = requests[not sent, frame.connection, id], "result"
        else:
            continue
        if part in frame.data and method in old[section] and method in new[section]:
            was, now = (Shape.of([it[section][method][part]], it["definitions"]) for it in (old, new))
            for path, text in differences(frame.data[part], was, now, sent):
                yield _protocol_change(f"{method} {part}{path}", text, sent)


def _protocol_change(subject: str, text: str, sent: bool) -> Change:
    return Change(
        topic="protocol", subject=subject, text=text, rules=PROTOCOL_RULES if sent else (), is_refused=sent
    )
