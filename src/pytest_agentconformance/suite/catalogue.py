"""Loading the built-in rules and the user's own, and choosing among them."""

import importlib
import importlib.util
import pkgutil
import sys
import traceback
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from .. import rules as built_in
from .._base.errors import KitError, did_you_mean
from ..model.config import Config
from ..model.rule import RULES, Rule
from ..model.scenario import PLAIN, Scenario

FAMILIES = (
    *("redaction", "trust", "mcp", "exit", "cost", "approval", "stream"),
    *("service", "protocol", "acp", "promise"),
)
ENTRY_POINTS = "agentconformance.rules"


@cache
def load_built_in() -> None:
    names = [module.name for module in pkgutil.walk_packages(built_in.__path__, f"{built_in.__name__}.")]
    # These modules add to the other modules' rules, which have to be there first.
    for name in sorted(names, key=lambda name: not {"acp", "variations"}.isdisjoint(name.split("."))):
        if "._" not in name:  # A private module declares no rule, and may be slow to import.
            importlib.import_module(name)


def load_rules(config: Config | None = None) -> list[Rule]:
    """Every rule, family by family."""
    load_built_in()
    for entry in entry_points(group=ENTRY_POINTS):
        _import(entry.module, Path())
    if config:
        conftests = [
            path for folder in ("", "tests") if _adds_rules(path := config.root / folder / "conftest.py")
        ]
        for name in (*config.plugins, *map(str, conftests if config.source else ())):
            _import(name, config.root)
    order = {family: place for place, family in enumerate(FAMILIES)}
    return sorted(RULES.values(), key=lambda rule: (order.get(rule.family, len(order)), rule.id))


def _adds_rules(conftest: Path) -> bool:
    """Other conftests are left alone: they may import what only the repo's own test run has."""
    text = conftest.read_bytes() if conftest.is_file() else b""
    return b"pytest_agentconformance" in text and (b"rule(" in text or b"add_scenario(" in text)


def _import(name: str, root: Path) -> None:
    try:
        if name.endswith(".py"):
            _import_file((root / name).resolve())
        else:
            importlib.import_module(name)
    except KitError:
        raise
    except Exception as error:
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(name)]
        place = f"{name}:{own[-1].lineno}" if own else name
        raise KitError(f"{place}: cannot load these rules: {type(error).__name__}: {error}") from None


def _import_file(path: Path) -> None:
    if any(
        getattr(module, "__dict__", {}).get("__file__") == str(path) for module in list(sys.modules.values())
    ):
        return
    spec = importlib.util.spec_from_file_location(f"agentconformance_plugin_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.parent))
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[spec.name]
        raise
    finally:
        sys.path.remove(str(path.parent))


def select(rules: Sequence[Rule], globs: Sequence[str], others: Sequence[str] = ()) -> list[Rule]:
    """The rules that match any glob, or all of them. A family's name stands for `family.*`.

    A glob must match a rule, or one of the `others`.
    """
    chosen: set[str] = set()
    for glob in globs:
        ids = (*(rule.id for rule in rules), *others)
        matched = {id for id in ids if id == glob or fnmatchcase(id, glob) or id.startswith(f"{glob}.")}
        if not matched:
            hint = did_you_mean(glob, ids) or "; `agentconformance rules` lists them"
            raise KitError(f"no rule matches {glob!r}{hint}")
        chosen |= matched
    return [rule for rule in rules if rule.id in chosen or not globs]


def scenarios(rules: Sequence[Rule]) -> dict[str, Scenario]:
    """The scenarios of these rules, by name."""
    found = {PLAIN.name: PLAIN}
    for rule in rules:
        for check in rule.checks:
            if found.setdefault(check.scenario.name, check.scenario) != check.scenario:
                raise KitError(
                    f"rule {rule.id!r}: another scenario is named {check.scenario.name!r}; rename it"
                )
    return found


def find_scenario(name: str, config: Config | None = None) -> Scenario:
    known = scenarios(load_rules(config))
    if name not in known:
        hint = did_you_mean(name, known) or "; `agentconformance fake --list` names them"
        raise KitError(f"unknown scenario {name!r}{hint}")
    return known[name]
