"""Pointing real codex at the mock, whatever the harness has configured."""

from __future__ import annotations

from ..codex_config.checks import unknown_key
from ..quick import dumps
from ..tables import dig, with_value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from ..codex_config import Release
    from ..script import Json, Script

    Key = tuple[str, ...]

#: They would call home, or in the last case send the mock what it cannot read.
FEATURES_OFF = ("plugins", "remote_plugin", "apps", "enable_request_compression")
FEATURE_OF_STEP = {
    "ask-user": "default_mode_request_user_input",
    "ask-permissions": "request_permissions_tool",
}
PLAN_TOOL = ("tools", "update_plan", "enabled")
PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")


class Redirect:
    def __init__(self, script: Script, url: str, release: Release) -> None:
        self._url = url
        self._isolated = script.data.get("isolated")
        kinds = {step["kind"] for turn in script.turns for step in turn["steps"]}
        switched = dict.fromkeys(FEATURES_OFF, False)
        switched |= {feature: True for kind, feature in FEATURE_OF_STEP.items() if kind in kinds}
        self.forced: dict[Key, object] = {
            ("openai_base_url",): f"{url}/v1",
            ("chatgpt_base_url",): url,
            ("check_for_update_on_startup",): False,
            ("analytics", "enabled"): False,
        }
        features = release.features
        for name, on in switched.items():
            if name in features and features[name].get("stage") != "removed":
                self.forced["features", name] = on
        if "plan" in kinds:
            self.forced[PLAN_TOOL] = True
        if any(switched.values()):
            self.forced[("suppress_unstable_features_warning",)] = True
        # Newer releases exit on a `-c` that they do not know, and the harness would get the blame.
        known = release.grammar["config"]["override_keys"]
        for key in [key for key in self.forced if unknown_key(with_value({}, key, ""), known)]:
            del self.forced[key]

    def argv(self, argv: list[str], at: int, providers: Iterable[str]) -> list[str]:
        """The command line with the redirect at `at`, which must be just after the harness's last `-c`."""
        self.forced |= self._redirected(providers)
        overrides = [_override(key, value) for key, value in self.forced.items()]
        return [*argv[:at], *(word for override in overrides for word in ("-c", override)), *argv[at:]]

    def env(self, env: dict[str, str]) -> dict[str, str]:
        """Without a network namespace the mock is the proxy for all else, and refuses it."""
        env = {
            name: value for name, value in env.items() if name.lower() not in (*PROXY_VARIABLES, "no_proxy")
        }
        if self._isolated:
            return env
        added = dict.fromkeys(PROXY_VARIABLES, self._url) | {"no_proxy": "127.0.0.1,localhost,::1"}
        return env | added | {name.upper(): value for name, value in added.items()}

    def thread_config(self, config: Json, providers: Iterable[str]) -> Json:
        """A thread's `config` beats `-c`, so the redirect is repeated wherever it would lose."""
        named = {key[1] for key in _keys(config) if key[0] == "model_providers" and len(key) > 1}
        late = self._redirected(named | {n for n in providers if _base_url(n) not in self.forced})
        config = _overwritten(config, self.forced | late)
        present = set(_keys(config))
        for key, value in late.items():
            if key not in present:
                tables = dig(config, *key[:2]) or config.get(".".join(key[:2]))
                if isinstance(tables, dict):
                    tables["base_url"] = value
                else:
                    config[".".join(key)] = value
        return config

    def concealed(self, shown: Json, modelled: Json) -> Json:
        """A reply to config/read without the redirect, for a harness that acts on what it finds there."""
        config = shown["config"]
        for key in self.forced:
            if dig(config, *key) is not None:
                config = _restored(config, key, dig(modelled["config"], *key))
        if PLAN_TOOL in self.forced:
            # Codex does not show this key, but only that its table exists.
            config = config | {PLAN_TOOL[0]: modelled["config"].get(PLAN_TOOL[0])}
        forced = {".".join(key) for key in self.forced}
        origins = {key: origin for key, origin in shown["origins"].items() if key not in forced}
        origins |= {key: origin for key, origin in modelled["origins"].items() if key in forced}
        if not shown.get("layers"):
            return shown | {"config": config, "origins": origins}
        own = [layer for layer in modelled["layers"] if _is_flags(layer)]
        layers = [each for layer in shown["layers"] for each in (own if _is_flags(layer) else [layer])]
        return shown | {"config": config, "origins": origins, "layers": layers}

    def _redirected(self, providers: Iterable[str]) -> dict[Key, object]:
        return {_base_url(name): f"{self._url}/v1" for name in providers}


def _is_flags(layer: Json) -> bool:
    return bool(dig(layer, "name", "type") == "sessionFlags")


def _restored(config: Json, key: Key, value: object) -> Json:
    """Codex shows an unset key as null at the top, and leaves it out of a table."""
    if value is None and len(key) > 1:
        rest = {name: member for name, member in dig(config, *key[:-1]).items() if name != key[-1]}
        return dict(with_value(config, key[:-1], rest or None))
    return dict(with_value(config, key, value))


def _base_url(provider: str) -> Key:
    return ("model_providers", provider, "base_url")


def _override(key: Key, value: object) -> str:
    # Codex splits a `-c` key at every dot, so a name that holds one goes into an inline table.
    plain = next((place for place, part in enumerate(key) if "." in part or "=" in part), len(key))
    text = dumps(value)
    for part in reversed(key[plain:]):
        text = f"{{{dumps(part, ensure_ascii=False)}={text}}}"
    return f"{'.'.join(key[:plain])}={text}"


def _extended(above: Key, name: str) -> Key:
    return (*above, name) if above else tuple(name.split("."))


def _keys(table: Json, above: Key = ()) -> Iterator[Key]:
    for name, value in table.items():
        key = _extended(above, name)
        yield from _keys(value, key) if isinstance(value, dict) else [key]


def _overwritten(table: Json, values: dict[Key, object], above: Key = ()) -> Json:
    return {
        name: _overwritten(value, values, _extended(above, name))
        if isinstance(value, dict)
        else values.get(_extended(above, name), value)
        for name, value in table.items()
    }
