"""Requests, configs and flags that fit a release's schema and grammar, or miss them narrowly.

They share no sample with the ones from which a pack learns, and have several members at once where those have
one. `${…}` is a thread in that state, a turn or a place, which each side has its own of.
"""

import random
import re

from pytest_agentconformance.fake_servers.codex.coverage import played_methods
from pytest_agentconformance.fake_servers.codex_config.unmodelled import UNMODELLED_FLAGS
from pytest_agentconformance.fake_servers.tables import with_value
from pytest_agentconformance.measure.refusals.learner import shapes
from pytest_agentconformance.measure.refusals.session import STATES, usual_state
from pytest_agentconformance.measure.refusals.subjects import LOGINS, OFFLINE_KEYS
from pytest_agentconformance.measure.scripts.discovery import id_token

FILES = {"notes.md": "# Notes\n", "schema.json": '{"type": "string"}', "docs/empty.txt": ""}
STRINGS = (
    *("", "  ", "x" * 70, "x" * 300, "y" * 5000, "two words", "a.b", "naïve", "mcp__a__b", "on-failure"),
    *(
        "docs",
        "notes.md",
        "no/such/file",
        "${CWD}/gone",
        "${CWD}/notes.md",
        "${CWD}/schema.json",
        "${URL}/a.png",
    ),
    "0199aaaa-bbbb-7ccc-8ddd-eeeeffff0000",
)
NUMBERS = (0, -1, 7, 500, 100_000, 2**32, 2**62)
ILL_TYPED = (True, 3, 1.5, "text", ["text"], {"member": 1})
#: What most harnesses call is drawn more often than all the rest together.
COMMON = (
    *["thread/start", "turn/start"] * 4,
    *("thread/resume", "thread/resume", "thread/fork", "thread/list", "thread/read", "turn/steer"),
    *("thread/goal/set", "command/exec", "model/list", "config/read"),
)
ORDINARY = {
    "model": "gpt-5.5",
    "modelProvider": "openai",
    "model_provider": "openai",
    "effort": "low",
    "permissions": ":read-only",
    "permissionProfile": ":read-only",
    "default_permissions": ":read-only",
    "environmentId": "local",
    "url": "data:image/png;base64,iVBORw0KGgo=",
    "command": ["echo", "ok"],
    "accessToken": id_token(),
    "keyPath": "model",
    "value": "gpt-5.5",
    "config": {},
    "cursor": None,
    "history": None,
    "inputSchema": {"type": "object"},
    **dict.fromkeys(("turnId", "expectedTurnId"), "${turn}"),
}
#: These would have real codex reach for the desktop's keyring.
KEYRING_KEYS = ("cli_auth_credentials_store", "mcp_oauth_credentials_store")
ENTRIES = {
    "mcp_servers": {"command": "${WITNESS}", "args": ["own"]},
    "model_providers": {"name": "own"},
    "projects": {},
}


class Inputs:
    def __init__(self, pack, seed):
        self.random = random.Random(seed)
        schema, self.grammar = pack.read("schema.json"), pack.read("grammar.json")
        self.definitions, self.requests = schema["definitions"], schema["client_requests"]
        self.methods = played_methods(str(pack.path), self.requests)

    def request(self):
        method = self.random.choice(COMMON if self.random.random() < 0.6 else self.methods)
        params = self.fitting(self.requests[method]["params"], "", f"${{{usual_state(method)}}}")
        while method == "account/login/start" and params["type"] not in LOGINS:
            params = self.fitting(self.requests[method]["params"], "", "")
        return {"method": method, "params": self.spoilt(params) if self.random.random() < 0.8 else params}

    def fitting(self, schema, name, thread):
        if name in ORDINARY:
            return ORDINARY[name]
        shape = self.random.choice([*shapes(schema, self.definitions)] or [{"type": "null"}])
        if "enum" in shape:
            return self.random.choice(shape["enum"])
        match shape.get("type"):
            case "object":
                members = shape.get("properties", {})
                more = self.random.sample(sorted(members), min(self.random.randint(0, 3), len(members)))
                names = dict.fromkeys([*shape.get("required", ()), *more])
                return {key: self.fitting(members.get(key), key, thread) for key in names}
            case "array":
                return [self.fitting(shape.get("items"), f"{name}[]", thread)]
            case "string" if re.search(r"hreadId(s\[\])?$", name):
                return thread
            case "string":
                return "${CWD}" if re.search("cwd|path|root", name, re.I) else "plain"
            case kind:
                return {"boolean": self.random.random() < 0.5, "integer": 20, "number": 1.5}.get(kind)

    def spoilt(self, value, name=""):
        """With one place empty, too long, out of range, relative, missing, duplicated or of another type."""
        draw = self.random.random()
        if draw < 0.06 and name:
            return self.random.choice(ILL_TYPED)
        if isinstance(value, dict) and value:
            key = self.random.choice(sorted(value))
            if draw < 0.14:
                return {other: member for other, member in value.items() if other != key}
            return value | {key: self.spoilt(value[key], key)}
        if isinstance(value, list) and value:
            if draw < 0.35 or name == "command":
                return self.random.choice([[], value * 2])
            return [self.spoilt(value[0], name), *value[1:]]
        if isinstance(value, str) and value.endswith("thread}") and draw < 0.7:
            return f"${{{self.random.choice(STATES)}}}"
        if isinstance(value, str) or name == "cursor":
            return self.random.choice(STRINGS)
        return self.random.choice(NUMBERS) if type(value) is int else value

    def config(self):
        types = self.grammar["config"]["types"]
        paths = [path for path in types if path.partition(".")[0] not in (*OFFLINE_KEYS, *KEYRING_KEYS)]
        config = {}
        for path in self.random.sample(
            [it for it in paths if not it.endswith("*")], self.random.randint(1, 2)
        ):
            value = self.setting(path.rpartition(".")[2], types[path])
            keys = path.replace("*", "own").split(".")
            if "*" in path:
                config = with_value(config, keys[:2], ENTRIES[keys[0]])
            config = with_value(config, keys, value if config else self.spoilt(value, path))
        return {"config": config, "in_file": self.random.random() < 0.5}

    def setting(self, name, expected):
        if isinstance(expected, list):
            return self.random.choice([word for word in expected if word != "granular"])
        if expected in ("a string", "path string"):
            plain = "${CWD}/notes.md" if name.endswith("file") else "plain"
            return {"wire_api": "responses", "url": "${URL}", "command": "${WITNESS}"}.get(
                name, ORDINARY.get(name, plain)
            )
        if re.fullmatch(r"[iu](\d+|size)", expected):
            return 20
        return {"a boolean": self.random.random() < 0.5, "a sequence": ["${CWD}"]}.get(expected, {})

    def flags(self):
        options = self.grammar["commands"]["exec"]["options"]
        names = [name for name in options if name not in ("help", "version", "config", *UNMODELLED_FLAGS)]
        words = []
        for name in self.random.choices(names, [1 + 3 * options[it]["takes"] for it in names], k=2):
            values = [*options[name].get("choices", ()), self.random.choice(STRINGS)]
            words.append(f"--{name}={self.random.choice(values)}" if options[name]["takes"] else f"--{name}")
        return {"flags": words[: self.random.randint(1, 2)]}
