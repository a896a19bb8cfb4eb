"""Parsing a command line against a release's grammar, with the errors of codex's own parser."""

from __future__ import annotations

from .refusal import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..script import Json

USAGE_ERROR = 2


class Level:
    """One command of the chain, such as `exec` in `codex exec resume`, with what was given to it."""

    def __init__(self, command: str) -> None:
        self.command = command
        #: By long option name or upper-case positional name. A flag has no values.
        self.given: dict[str, list[str]] = {}


class CommandLine:
    """`levels` holds as much as could be parsed, also when there is a `refusal`."""

    def __init__(self, commands: dict[str, Json], argv: Sequence[str]) -> None:
        self.levels = [Level("")]
        self.refusal: Refusal | None = None
        #: `help` or `version`, if that is all that codex does.
        self.shortcut = ""
        self.last_override_at = 0
        self._commands = commands
        self._argv = argv
        self._at = 0
        try:
            self._parse()
        except Refusal as refusal:
            self.refusal = refusal

    @property
    def _level(self) -> Level:
        return self.levels[-1]

    @property
    def _grammar(self) -> Json:
        return self._commands[self._level.command]

    def _parse(self) -> None:
        only_positionals = False
        while self._at < len(self._argv):
            word = self._argv[self._at]
            self._at += 1
            if only_positionals:
                self._positional(word)
            elif word == "--":
                only_positionals = True
            elif word in self._grammar["subcommands"]:
                if not self._descend(self._grammar["subcommands"][word]):
                    return
            elif _is_option(word):
                if self._option(word) in ("help", "version"):
                    return
            else:
                self._positional(word)
        self._check_conflicts()
        for positional in self._grammar["positionals"]:
            if positional["required"] and positional["name"] not in self._level.given:
                missing = f"the following required arguments were not provided:\n  <{positional['name']}>"
                raise self._error(missing)

    def _descend(self, name: str) -> bool:
        """Whether there is more to parse: what follows a command that the grammar only names is accepted."""
        if name == "help":
            self.shortcut = name
            self.levels.append(Level(" ".join([self._level.command, *self._argv[self._at :]]).strip()))
            return False
        self._check_conflicts()
        self.levels.append(Level(f"{self._level.command} {name}".strip()))
        return self._level.command in self._commands

    def _positional(self, word: str) -> None:
        positionals = self._grammar["positionals"]
        for positional in positionals:
            if positional["name"] not in self._level.given or positional["repeats"]:
                self._level.given.setdefault(positional["name"], []).append(word)
                return
        if self._grammar["subcommands"] and not positionals:
            raise self._error(f"unrecognized subcommand '{word}'")
        raise self._error(f"unexpected argument '{word}' found")

    def _option(self, word: str) -> str:
        name, attached = self._look_up(word)
        option = self._grammar["options"][name]
        if name in ("help", "version"):
            self.shortcut = name
            return name
        if attached is not None and not option["takes"]:
            raise self._error(
                f"unexpected value '{attached}' for '{option['shown']}' found; no more were expected"
            )
        values = self._values(option) if attached is None else [attached]
        if name in self._level.given and not option["repeats"]:
            raise self._error(f"the argument '{option['shown']}' cannot be used multiple times")
        choices = option.get("choices")
        if choices and values[0] not in choices:
            listed = f"  [possible values: {', '.join(choices)}]"
            raise self._error(f"invalid value '{values[0]}' for '{option['shown']}'\n{listed}", usage=False)
        self._level.given.setdefault(name, []).extend(values)
        if name == "config":
            self.last_override_at = self._at
        return name

    def _look_up(self, word: str) -> tuple[str, str | None]:
        """An option's name, and the value that is attached to it."""
        if word.startswith("--"):
            spelling, equals, rest = word.partition("=")
            attached = rest if equals else None
        else:
            spelling, attached = word[:2], word[2:].removeprefix("=") if word[2:] else None
        for name, option in self._grammar["options"].items():
            if spelling in option["spellings"]:
                return name, attached
        tip = f"\n\n  tip: to pass '{spelling}' as a value, use '-- {spelling}'"
        raise self._error(
            f"unexpected argument '{spelling}' found{tip if self._grammar['positionals'] else ''}"
        )

    def _values(self, option: Json) -> list[str]:
        first = self._at
        last = len(self._argv) if option.get("greedy") else min(first + option["takes"], len(self._argv))
        while self._at < last and not _is_option(self._argv[self._at]):
            self._at += 1
        if self._at - first < option["takes"]:
            if self._at < len(self._argv) and self._argv[self._at] != "--":
                self._look_up(self._argv[self._at])
            raise self._error(
                f"a value is required for '{option['shown']}' but none was supplied", usage=False
            )
        return list(self._argv[first : self._at])

    def _check_conflicts(self) -> None:
        options = self._grammar["options"]
        given = [name for name in self._level.given if name in options]
        for one in given:
            for other in given:
                if other in options[one].get("conflicts", ()) or one in options[other].get("conflicts", ()):
                    shown = options[one]["shown"], options[other]["shown"]
                    raise self._error("the argument '{}' cannot be used with '{}'".format(*shown))

    def _error(self, cause: str, usage: bool = True) -> Refusal:
        parts = [
            f"error: {cause}",
            self._grammar["usage"] if usage else "",
            "For more information, try '--help'.",
        ]
        return Refusal("argv", "\n\n".join(filter(None, parts)), USAGE_ERROR)


def _is_option(word: str) -> bool:
    return word.startswith("-") and word != "-"
