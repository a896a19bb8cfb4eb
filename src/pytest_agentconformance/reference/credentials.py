"""Which home, credential and environment codex is launched with."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from .messages import Json, dig

#: All that codex inherits. The rest of the harness's environment may hold anyone's secrets.
INHERITED = (
    *("PATH", "HOME", "TMPDIR", "LANG", "LC_ALL", "TERM", "USER", "LOGNAME", "SHELL"),
    *("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"),
)
KEY_VARIABLES = ("CODEX_API_KEY", "OPENAI_API_KEY")


def read(path: str) -> str | None:
    try:
        with open(path, encoding="utf-8") as file:
            return file.read()
    except FileNotFoundError:
        return None


def fingerprint(text: str) -> str:
    from hashlib import sha256  # slow to import, and few runs come here

    return sha256(text.encode()).hexdigest()


def secrets_in(auth: str | None) -> Iterator[str]:
    """The key and the tokens in the text of an auth.json."""
    try:
        data: Any = json.loads(auth or "{}")
    except ValueError:
        return
    values = [dig(data, "OPENAI_API_KEY"), *(dig(data, "tokens") or {}).values()]
    yield from (value for value in values if isinstance(value, str))


class Credentials:
    def __init__(self, case: Json) -> None:
        self.case = case
        self.login: str | None = case.get("login")
        self.key = next(filter(None, map(os.environ.get, KEY_VARIABLES)), None)
        self.home = self.prepare_home()

    def prepare_home(self) -> str:
        """The user's own codex home if it can serve as it is, or else one that the harness keeps."""
        usual = os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")
        # App-server reads no key from its environment, so there has to be an auth.json.
        auth = self.login or (json.dumps({"OPENAI_API_KEY": self.key}) if self.key else None)
        signed_in = os.path.exists(os.path.join(usual, "auth.json"))
        if not self.login and not self.case.get("user") and (signed_in or not auth):
            return usual
        home = self.private_home()
        os.makedirs(home, mode=0o700, exist_ok=True)
        if auth:
            self.sign_in(home, auth)
        return home

    def private_home(self) -> str:
        """One for each user, outside the checkout, so that nobody runs on another's login."""
        user = fingerprint(self.case.get("user") or "")[:16]
        return os.path.expanduser(f"~/.local/state/reference-harness/{user}")

    def sign_in(self, home: str, auth: str) -> None:
        """Write a credential once only: codex rotates its tokens in place, and the old ones stop working."""
        marker = os.path.join(home, "signed-in-with")
        if read(marker) != fingerprint(auth):
            self.write_private(os.path.join(home, "auth.json"), auth)
            self.write_private(marker, fingerprint(auth))

    def write_private(self, path: str, text: str) -> None:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="utf-8") as file:
            file.write(text)

    def provider_keys(self) -> list[str]:
        """The variables in which the providers of the user's config have their keys."""
        try:
            config = read(os.path.join(self.home, "config.toml")) or ""
        except (OSError, ValueError):
            return []
        return re.findall(r"""\benv_key\s*=\s*["'](\w+)["']""", config)

    def environment(self) -> dict[str, str]:
        env = {name: os.environ[name] for name in (*INHERITED, *self.provider_keys()) if name in os.environ}
        # Under exec a key beats auth.json, and would bill the API in place of the subscription.
        if self.key and not self.login:
            env["CODEX_API_KEY"] = self.key
        return env | {"CODEX_HOME": self.home}

    def secrets(self) -> Iterator[str]:
        """Every secret that the harness holds."""
        yield from filter(None, map(os.environ.get, KEY_VARIABLES))
        yield from secrets_in(self.login)
        yield from secrets_in(read(os.path.join(self.home, "auth.json")))
        yield from self.case.get("secrets", {}).values()
        for server in self.case.get("mcp_servers", ()):
            yield from server.get("env", {}).values()
