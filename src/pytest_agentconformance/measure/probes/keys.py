"""The grammar of the config: which keys codex knows, and what type each takes."""

import mmap
import re
from collections.abc import Iterable

from ..._base.values import Json
from .stage import ProbeStage

#: Beside every top-level key, these have their types learnt. The rest may hold anything.
NESTED = {
    "sandbox_workspace_write": "writable_roots network_access exclude_tmpdir_env_var exclude_slash_tmp",
    "shell_environment_policy": "inherit ignore_default_excludes exclude include_only set filters",
    "mcp_servers.*": "command args env env_vars cwd url http_headers enabled required enabled_tools "
    "disabled_tools tools default_tools_approval_mode",
    "model_providers.*": "name base_url env_key wire_api requires_openai_auth http_headers env_http_headers",
    "projects.*": "trust_level",
    "history": "persistence",
    "analytics": "enabled",
    "agents": "enabled",
}
STRANGER = "no_such_key"
UNKNOWN_FIELD = re.compile(r"unknown configuration field `(.*?)`")


def learn_config(stage: ProbeStage, features: Iterable[str] | None) -> Json:
    """`features` are the names of the features and their aliases, if those are known."""
    stage.reset()
    top = sorted(stage.app_server().result("config/read")["config"])
    stage.reset()
    known = {"": top} | (
        {"features": sorted({name.partition(".")[0] for name in features})} if features else {}
    )
    override_keys = _override_keys(stage, known) if _refused(stage, [STRANGER]) else {}
    paths = [*top, "mcp_servers.*", "model_providers.*", "projects.*"]
    paths += [f"{table}.{key}" for table, keys in NESTED.items() for key in keys.split()]
    return {
        "types": {path: expected for path in sorted(paths) if (expected := _expectation(stage, path))},
        "override_keys": override_keys,
        "strict_keys": {
            table: sorted({*keys, *override_keys.get(table, ())}) for table, keys in known.items()
        },
    }


def _error(stage: ProbeStage, overrides: Iterable[str]) -> str:
    """`login status` is the cheapest command that loads the config."""
    words = (word for override in overrides for word in ("-c", override.replace("*", "x")))
    return stage.run("login", "status", *words).stderr


def _refused(stage: ProbeStage, keys: Iterable[str]) -> str | None:
    """The first of these keys that `-c` does not take."""
    found = UNKNOWN_FIELD.search(_error(stage, (f"{key}=false" for key in keys)))
    return found[1] if found else None


def _expectation(stage: ProbeStage, path: str) -> str | list[str] | None:
    """Codex's words for the type of a key, or the words that it may hold."""
    error = _error(stage, [f"{path}=0.5"])
    if found := re.search(r"invalid type: floating point `0.5`, expected (.*)", error):
        return found[1]
    found = re.search(r"unknown variant `nonsense`, expected (.*)", _error(stage, [f"{path}=nonsense"]))
    return re.findall(r"`(.*?)`", found[1]) if found else None


def _override_keys(stage: ProbeStage, known: dict[str, list[str]]) -> Json:
    """A release that checks `-c` keys holds lists of them as text, with candidates that it never shows."""
    text = _key_lists(stage)
    words = text.split()
    keys: Json = {}
    for table, names in known.items():
        prefix = f"{table}." if table else ""
        hits = [word in names for word in words]
        between = {
            word for at, word in enumerate(words) if any(hits[at - 2 : at]) and any(hits[at + 1 : at + 3])
        }
        candidates = {prefix + word for word in {*names, *between} if re.fullmatch(r"\w+", word)}
        while (refused := _refused(stage, sorted(candidates))) in candidates:
            candidates.remove(refused)
        keys[table] = sorted(key.removeprefix(prefix) for key in candidates)
    for table, listed in NESTED.items():
        if (passage := _passage(text, listed.split())) and _refused(stage, [f"{table}.{STRANGER}"]):
            keys[table] = passage
    return keys


def _key_lists(stage: ProbeStage) -> str:
    with stage.binary.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as binary:
        at = binary.find(b"sandbox_mode sandbox_workspace_write")
        around = binary[max(at - 2**15, 0) : at + 2**15].decode("latin-1") if at >= 0 else ""
    runs = re.findall(r"[\w\s.*-]+", around, re.ASCII)
    return " ".join(max(runs, key=len, default="").split())


def _passage(text: str, keys: list[str]) -> str | None:
    """The text around the list that holds these keys, amply, since the lists run into one another."""
    if len(keys) < 2:
        return None
    for found in re.finditer(max(keys, key=len), text):
        passage = text[max(found.start() - 700, 0) : found.end() + 700]
        if all(key in passage for key in keys):
            return passage
    return None
