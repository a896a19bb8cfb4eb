"""The commands that start a repository's programs and its tests."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from .repository import Repository

_RUNTIMES = ("node", "tsx", "ts-node", "bun", "deno")
_TEST_COMMANDS = {
    "go.mod": "go test ./...",
    "Cargo.toml": "cargo test",
}


@dataclass(frozen=True)
class Program:
    command: tuple[str, ...]
    #: The file that holds its entry point, or the manifest that names it.
    file: str
    env: dict[str, str] = field(default_factory=dict)
    #: Whether it has to start in the repository.
    needs_root: bool = False
    #: The file that a build has yet to make.
    unbuilt: str | None = None


def programs(repository: Repository) -> list[Program]:
    """Those that a manifest declares come first."""
    return [*_of_node(repository), *_of_python(repository), *_compiled(repository), *_scripts(repository)]


def web_apps(repository: Repository) -> Iterator[Program]:
    """Python apps that have no entry point, as their framework serves them."""
    for framework, words in (("FastAPI|Starlette", "uvicorn {}"), ("Flask", "flask --app {} run")):
        for app in repository.find_all(rf"^(\w+)(?:: \w+)? = (?:{framework})\("):
            module, env = _module(repository, app.file)
            server = words.format(f"{module}:{app.text}").split()
            yield Program((_python(repository), "-m", *server, "--port", "{port}"), app.file, env)


def tests_command(repository: Repository) -> str | None:
    if repository.manifest("package.json", "scripts", "test"):
        return "npm test"
    if any(repository.root.glob("test*/**/test_*.py")):
        return "pytest"
    return next((command for name, command in _TEST_COMMANDS.items() if repository.has(name)), None)


def _of_node(repository: Repository) -> Iterator[Program]:
    if isinstance(start := repository.manifest("package.json", "scripts", "start"), str):
        words = []
        with suppress(ValueError):
            words = shlex.split(start)
        file = next((word for word in words[1:] if re.search(r"\.[cm]?[jt]s$", word)), None)
        if file and words[0] in _RUNTIMES and not re.search(r"[&|;$<>]", start):
            yield _in_file(repository, tuple(words), file)
        else:
            yield Program(("npm", "start", "--silent", "--"), "package.json", needs_root=True)
    bins = repository.manifest("package.json", "bin")
    for file in bins.values() if isinstance(bins, dict) else [bins]:
        if isinstance(file, str):
            yield _in_file(repository, ("node", file), file)


def _in_file(repository: Repository, command: tuple[str, ...], file: str) -> Program:
    return Program(command, os.path.normpath(file), unbuilt=None if repository.has(file) else file)


def _python(repository: Repository) -> str:
    own = (f"{folder}/bin/python" for folder in (".venv", "venv"))
    return next(filter(repository.has, own), "{python}")


def _module(repository: Repository, file: str) -> tuple[str, dict[str, str]]:
    """A file's dotted name, and the variable under which it can be imported from any folder."""
    parts = Path(file).with_suffix("").parts
    is_under_src = parts[0] == "src" and not repository.has("src/__init__.py")
    name = ".".join(parts[is_under_src:]).removesuffix(".__main__").removesuffix(".__init__")
    return name, {"PYTHONPATH": "{root}/src" if is_under_src else "{root}"}


def _of_python(repository: Repository) -> Iterator[Program]:
    python = _python(repository)
    sources = [file for file in repository.code if file.endswith(".py")]
    files = {_module(repository, file)[0]: file for file in sources}
    guarded = {clue.file for clue in repository.find_all(r"^if __name__ == .__main__.", sources)}
    scripts = repository.manifest("pyproject.toml", "project", "scripts")
    declared = (
        dict(str(it).partition(":")[::2] for it in scripts.values()) if isinstance(scripts, dict) else {}
    )
    for module in sorted(files, key=lambda module: module not in declared):
        file = files[module]
        env = _module(repository, file)[1]
        if file in guarded or file.endswith("__main__.py"):
            yield Program((python, "-m", module), file, env) if "/" in file else Program((python, file), file)
        elif function := declared.get(module):
            call = f"from {module} import {function}; raise SystemExit({function}())"
            yield Program((python, "-c", call), file, env)


def _compiled(repository: Repository) -> Iterator[Program]:
    for main in repository.find_all(r"^func main\(\)") if repository.has("go.mod") else ():
        yield Program(("go", "run", f"./{os.path.dirname(main.file)}"), main.file, needs_root=True)
    if repository.has("Cargo.toml") and (rust := repository.find(r"^(?:async )?fn main\(")):
        yield Program(("cargo", "run", "--quiet", "--manifest-path", "Cargo.toml", "--"), rust.file)


def _scripts(repository: Repository) -> Iterator[Program]:
    """Files that no manifest names, but that read their arguments or listen."""
    for interpreter, suffixes, sign in (
        ("node", (".js", ".mjs", ".cjs"), r"process\.argv|\.listen\("),
        (_python(repository), (".py",), r"sys\.argv|\.parse_args\(|\.serve_forever\("),
        ("bash", (".sh",), r"\bcodex (?:exec|app-server)\b"),
    ):
        for clue in repository.find_all(sign, [file for file in repository.code if file.endswith(suffixes)]):
            yield Program((interpreter, clue.file), clue.file)
