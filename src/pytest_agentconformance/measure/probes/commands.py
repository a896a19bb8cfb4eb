"""The grammar of the command line, from codex's completion script, its help and its parser's errors."""

import mmap
import re
from collections.abc import Iterator

from ..._base.values import Json
from .stage import Inconclusive, ProbeStage

#: The commands whose arguments are learnt. Of the others only the names are, and any arguments pass.
PARSED = re.compile(
    r"|exec( \w+)?|review|app-server|login( status)?|logout|debug( models)?|features( list)?|mcp( list| get)?"
)
WITH_HELP = ("", "exec", "exec resume", "app-server")
#: Spellings and values that some release has had. Neither help nor completion shows an alias.
PAST_ALIASES = ("yolo", "not-so-yolo", "experimental-json", "full-auto", "auto-review")
PAST_VALUES = {"ask-for-approval": ("untrusted", "on-failure")}

OPTION = re.compile(
    r"'(?:\((?P<conflicts>[^)]*)\))?(?P<repeats>\*?)(?P<spelling>--?\w[\w-]*?)[+=]?-?"
    r"\[(?P<about>.*?)(?<!\\)\](?P<values>:.*?)?' \\$",
    re.MULTILINE | re.DOTALL,
)
POSITIONAL = re.compile(r"^'(\*?)(::?)(\w+)", re.MULTILINE)


def learn_commands(stage: ProbeStage) -> Json:
    script = stage.run("completion", "zsh").stdout
    commands = {
        command: _command(stage, command, block, script)
        for command, block in _blocks(script)
        if PARSED.fullmatch(command) and not command.endswith("help")
    }
    if "exec" not in commands:
        raise Inconclusive("`completion zsh` shows no `exec` command")
    abouts = {found["about"] for found in OPTION.finditer(script[: script.find("\n(login)")])}
    for alias in sorted({*PAST_ALIASES, *_words_after(stage, abouts, commands)}):
        for command in WITH_HELP:
            if (name := _option_behind(stage, command, alias)) and name != alias:
                _add_spelling(commands, command, name, f"--{alias}")
    return commands


def _blocks(script: str) -> Iterator[tuple[str, str]]:
    """Each command with the arguments that the script gives it. The script nests `case` as commands nest."""
    chain: list[str] = []
    marks = r"^(?: {12})?\(([\w-]+)\)$|^(;;)$|^ *_arguments .*?\n(.*?)^&& ret=0"
    for name, end, block in re.findall(marks, script, re.MULTILINE | re.DOTALL):
        if name:
            chain.append(name)
        elif end:
            chain.pop()
        else:
            yield " ".join(chain), block


def _command(stage: ProbeStage, command: str, block: str, script: str) -> Json:
    text = stage.run(*command.split(), "--help").stdout
    usage = re.search(r"^Usage:.*?(?=\n\n)", text, re.MULTILINE | re.DOTALL)
    learnt = {
        "usage": usage[0] if usage else "",
        "options": _options(stage, command, block, text),
        "positionals": [
            {"name": name.upper(), "required": colons == ":" and not star, "repeats": bool(star)}
            for star, colons, name in POSITIONAL.findall(block)
        ],
        "subcommands": _subcommands(command, script, text),
    }
    return learnt | ({"help": text} if command in WITH_HELP else {})


def _options(stage: ProbeStage, command: str, block: str, text: str) -> Json:
    options: Json = {}
    shorts: list[str] = []
    for found in OPTION.finditer(block):
        # The script lists an option's short spelling just before its long one.
        if not found["spelling"].startswith("--"):
            shorts.append(found["spelling"])
            continue
        name, values = found["spelling"][2:], found["values"] or ""
        shown = re.search(rf"^ +(?:-\w, )?(--{name}(?: <.*)?)$", text, re.MULTILINE)
        option: Json = {
            "spellings": [*shorts, found["spelling"]],
            "shown": shown[1] if shown else found["spelling"],
            "takes": _arity(stage, command, name, values),
            "repeats": bool(found["repeats"]),
        }
        options[name], shorts = option, []
        if option["shown"].endswith("..."):
            option["greedy"] = True
        if conflicts := re.findall(r"--([\w-]+)", found["conflicts"] or ""):
            option["conflicts"] = conflicts
        if choices := _choices(values):
            past = PAST_VALUES.get(name, ())
            hidden = (
                it for it in past if not stage.run(*command.split(), f"--{name}={it}", "--help").returncode
            )
            option["choices"] = list(dict.fromkeys([*choices, *hidden]))
    return options


def _arity(stage: ProbeStage, command: str, name: str, values: str) -> int:
    if values.count(":_default") < 2:
        return int(bool(values))
    wanted = re.search(r"(\d+) values required", stage.run(*command.split(), f"--{name}", "x").stderr)
    return int(wanted[1]) if wanted else 1


def _choices(values: str) -> list[str]:
    if ":((" in values:
        return re.findall(r'(?:\(\(|^)([\w-]+)\\:"', values, re.MULTILINE)
    listed = re.search(r":\((.*)\)$", values)
    return listed[1].split() if listed else []


def _subcommands(command: str, script: str, text: str) -> dict[str, str]:
    """The name that each spelling stands for."""
    function = "__".join(["_codex", *command.split()]) + "_commands"
    body = re.search(rf"^{function}\(\) {{$(.*?)^}}", script, re.MULTILINE | re.DOTALL)
    names = {name: name for name in re.findall(r"^'([\w-]+):", body[1] if body else "", re.MULTILINE)}
    for name, aliases in re.findall(r"^  ([\w-]+) .*\[alias(?:es)?: (.*)\]$", text, re.MULTILINE):
        names |= dict.fromkeys(aliases.split(", "), name)
    return names


def _words_after(stage: ProbeStage, abouts: set[str], commands: Json) -> Iterator[str]:
    """Likely aliases: in the binary, an option's alias tends to follow its description and its name."""
    names = {name for grammar in commands.values() for name in grammar["options"]}
    with stage.binary.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as binary:
        for ending in {
            about.encode()[-24:] for about in abouts if "\\" not in about[-25:] and len(about) > 24
        }:
            at = binary.find(ending)
            found = re.match(rb"[a-z-]*", binary[at + len(ending) : at + 128]) if at >= 0 else None
            word = found[0].decode() if found else ""
            word = word.removeprefix(
                max((name for name in names if word.startswith(name)), key=len, default="")
            )
            if re.fullmatch(r"\w+(-\w+)+", word):
                yield word


def _option_behind(stage: ProbeStage, command: str, alias: str) -> str | None:
    """Whether it takes a value or not, one of the two uses is wrong, and the error gives its real name."""
    error = stage.run(*command.split(), f"--{alias}=x", f"--{alias}").stderr.partition("\n")[0]
    named = re.search(r"(?:for|the argument) '--([\w-]+)", error)
    return named[1] if named else None


def _add_spelling(commands: Json, command: str, name: str, spelling: str) -> None:
    for other, grammar in commands.items():
        inherits = other == command or (other not in WITH_HELP and other.startswith(f"{command} "))
        if inherits and name in grammar["options"] and spelling not in grammar["options"][name]["spellings"]:
            grammar["options"][name]["spellings"].append(spelling)
