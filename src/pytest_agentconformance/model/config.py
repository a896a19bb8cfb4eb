"""The user's configuration: `agentconformance.toml`, or `[tool.agentconformance]` in `pyproject.toml`."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from .._base.errors import KitError, did_you_mean
from .._base.files import read_text
from .._base.validation import Table, validate
from .._base.vocabulary import DECLARABLE, Profile
from .declared import Declared
from .service import Service

FORMAT = 1
FILE_NAME = "agentconformance.toml"

Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Harness(Declared):
    command: tuple[str, ...] = ()
    #: An ACP bridge, which the kit drives itself.
    acp: tuple[str, ...] = ()
    #: A program that is started first, and that `command` asks for work.
    service: Service | None = None
    #: A command that ends what the harness detached on purpose.
    teardown: tuple[str, ...] = ()
    profile: Profile = Profile.UNATTENDED
    cwd: str | None = None
    env: dict[str, str] = {}
    pass_env: tuple[str, ...] = ()
    supports: tuple[str, ...] = ()
    stall_s: Seconds = 5.0
    timeout_s: Seconds = 120.0
    isolate_network: bool = True
    waive: dict[str, Reason] = {}
    #: A folder of recordings to replay against the harness, relative to the config.
    recordings: str | None = None

    @property
    def is_long_lived(self) -> bool:
        return bool(self.service or self.teardown)

    @field_validator("supports")
    @classmethod
    def _known_capabilities(cls, supports: tuple[str, ...]) -> tuple[str, ...]:
        for word in supports:
            if word not in DECLARABLE:
                raise ValueError(f"unknown capability {word!r}{did_you_mean(word, DECLARABLE)}")
        return supports

    @field_validator("waive", mode="before")
    @classmethod
    def _quoted_ids(cls, waive: Any) -> Any:
        if isinstance(waive, dict) and any(isinstance(reason, dict) for reason in waive.values()):
            raise ValueError('put quotes around a rule\'s id: "exit.success" = "the reason"')
        return waive

    @field_validator("pass_env")
    @classmethod
    def _nothing_of_the_user_s_codex(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in {"HOME", "CODEX_HOME", "OPENAI_API_KEY", "CODEX_API_KEY"}.intersection(names):
            raise ValueError(
                f"{name} is the stage's own, so that no real key or home reaches a run; remove it"
            )
        return names

    @model_validator(mode="after")
    def _one_command(self) -> Self:
        if bool(self.command) == bool(self.acp):
            raise ValueError('give either `command` or `acp`, such as command = ["node", "drive.mjs"]')
        return self


class ConfigFile(Table):
    format: Annotated[int, Field(ge=1, le=FORMAT)] = FORMAT
    codex: str | None = None
    edition: Annotated[int, Field(ge=0)] | None = None
    baseline: str = "agentconformance-baseline.toml"
    #: Python files or modules that register rules and scenarios.
    plugins: tuple[str, ...] = ()
    #: Folders in which the gate looks for what a release has lost, and the lost names that do not matter.
    sources: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()
    harness: dict[str, Harness] = {}

    @field_validator("harness")
    @classmethod
    def _plain_names(cls, harnesses: dict[str, Harness]) -> dict[str, Harness]:
        for name in harnesses:
            if not re.fullmatch(r"\w[\w.@+ -]*", name):
                raise ValueError(f"the name {name!r} may hold only letters, digits, spaces and . _ - @ +")
        return harnesses


class Config(ConfigFile):
    #: The folder that relative paths start from.
    root: Path
    #: The file it was read from; None for a command given on the command line.
    source: Path | None = None


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, limit=16 * 2**20)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # Quoted, a no-break space or another look-alike shows.
        lines = [text.split("\n")[int(number) - 1] for number in re.findall(r"at line (\d+)", str(error))]
        raise KitError(
            f"{path}: not valid TOML: {error}" + "".join(f": {it!r:.120}" for it in lines)
        ) from None
    except RecursionError:
        raise KitError(f"{path}: nested too deeply") from None


def _table_in(path: Path) -> Any:
    data = read_toml(path)
    tool = data.get("tool")
    if isinstance(tool, dict) and "agentconformance" in tool:
        return tool["agentconformance"]
    return None if path.name == "pyproject.toml" else data


def find_config(start: Path) -> Path | None:
    """The nearest config at or above a folder, within its git repository."""
    for folder in (start, *start.parents):
        for path in (folder / FILE_NAME, folder / "pyproject.toml"):
            if path.is_file() and _table_in(path) is not None:
                return path
        if (folder / ".git").exists():
            break
    return None


def nearest_config() -> Config | None:
    """For commands that work without a config, and take the user's rules from one if it is there."""
    path = find_config(Path.cwd())
    return load_config(path) if path else None


def load_config(path: Path | None = None, start: Path | None = None) -> Config:
    """Read the given config, or else the nearest one."""
    path = path or find_config(start or Path.cwd())
    if path is None:
        raise KitError(
            f"no {FILE_NAME} here, and no [tool.agentconformance] in a pyproject.toml; write one with "
            "`agentconformance init`, or name the harness: agentconformance run -- COMMAND…"
        )
    table = _table_in(path)
    if table is None:
        raise KitError(f"{path}: has no [tool.agentconformance] table")
    file = validate(ConfigFile, table, path)
    return Config(**dict(file), root=path.absolute().parent, source=path.absolute())
