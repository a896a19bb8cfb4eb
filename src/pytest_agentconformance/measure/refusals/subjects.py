"""The three kinds of input whose refusals are learnt: requests, the config, and the flags of exec."""

import json
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from ..._base.errors import KitError
from ..._base.values import Json
from ...fake_servers.codex.coverage import played_methods
from ...fake_servers.codex_config.unmodelled import UNMODELLED_FLAGS
from ...fake_servers.tables import dig, merged
from ..client import PROMPT
from ..probes.worker import CANNOT_TELL, in_worker
from .learner import WORD, Learner, Sample, shapes
from .session import RUNNING, Session, SilentStage, usual_state

_TAGGED = {"type": "object", "required": ["type"]}
_ACCESS = {
    "oneOf": [_TAGGED | {"properties": {"type": {"enum": [it]}}} for it in ("restricted", "fullAccess")]
}
#: Members that older releases had. No schema shows them any more, and clients still send them.
_PAST_MEMBERS = {"readOnly": {"access": _ACCESS}, "workspaceWrite": {"readOnlyAccess": _ACCESS}}
#: The logins that the fake plays. The others start a browser or call a cloud.
LOGINS = ("apiKey", "chatgptAuthTokens")
#: These methods are costly to try, and codex reads the members that they share with another in one way.
_SHARES_WITH = {"thread/resume": "thread/start", "thread/fork": "thread/start"}
_PROFILE = ":workspace"
#: The fake judges the names in these by itself. Only an empty name and an ill-typed entry are tried.
_MODELLED_NAMES = ("default_permissions", "model_provider", "profile")
_MODELLED_TABLES = ("features", "permissions", "profiles")
#: These say where codex connects, or keep it from doing so. No near miss may change them.
OFFLINE_KEYS = ("analytics", "chatgpt_base_url", "feedback", "openai_base_url", "otel")
_ANY = {"lists": True}
#: On a busy machine codex now and then misses a time limit. The next try has a new process.
_TRIES = 2


def learn_refusals(binary: Path, pack: Path, only: list[str], progress: Callable[[str], object]) -> Json:
    """The sections of refusals.json, whole, or with `only` for those methods, `config` or `flags`."""
    return in_worker(_learn, binary, [str(pack), *only], progress)


def _learn(binary: Path, arguments: list[str], report: Callable[[str], object]) -> Json:
    pack, *only = arguments
    schema, grammar = (json.loads(Path(pack, name).read_bytes()) for name in ("schema.json", "grammar.json"))
    requests, definitions = schema["client_requests"], _definitions(schema["definitions"])
    found: Json = {"requests": {}, "config": {}, "flags": {}}

    def learn(session: Session, name: str) -> None:
        session.renew()
        if name in requests:
            known = _alike(name, requests, definitions, found["requests"])
            found["requests"][name] = _request(session, name, requests[name]["params"], definitions, known)
        else:
            found[name] = (_config if name == "config" else _flags)(session, grammar)

    with SilentStage(binary) as stage:
        session = Session(stage)
        for name in [*played_methods(pack, requests), "config", "flags"]:
            if name not in (only or [name]):
                continue
            report(f"  near misses of {name}")
            for _ in range(_TRIES):
                try:
                    learn(session, name)
                    break
                except CANNOT_TELL as error:
                    report(f"    they could not be tried: {error!r}")
                    session.expire()
            else:
                found["requests"] |= {name: {"types": {"object": {}}}} if name in requests else {}
    return found


def _definitions(definitions: Json) -> Json:
    def tag(variant: Json) -> str:
        return str(variant["properties"]["type"]["enum"][0])

    policies = [
        merged(it, {"properties": _PAST_MEMBERS.get(tag(it), {})})
        for it in definitions["SandboxPolicy"]["oneOf"]
    ]
    logins = [it for it in definitions["LoginAccountParams"]["oneOf"] if tag(it) in LOGINS]
    return definitions | {"SandboxPolicy": {"oneOf": policies}, "LoginAccountParams": {"oneOf": logins}}


def _alike(method: str, requests: Json, definitions: Json, learnt: Json) -> Json:
    """The nodes of those members that the method shares with one that has been learnt."""
    if (other := _SHARES_WITH.get(method, "")) not in learnt:
        return {}
    own, others = (
        definitions[requests[it]["params"]["$ref"].rpartition("/")[2]]["properties"] for it in (method, other)
    )
    nodes = dig(learnt[other], "objects", "", "members") or {}
    return {name: nodes.get(name, {}) for name in own if own[name] == others.get(name) and name != "threadId"}


def _request(session: Session, method: str, params: Json, definitions: Json, known: Json) -> Json:
    text = [{"type": "text", "text": PROMPT}]
    plain = {
        "threadId": Sample(usual_state(method)),
        **dict.fromkeys(("turnId", "expectedTurnId"), Sample("turn")),
        **dict.fromkeys(("permissions", "permissionProfile"), _PROFILE),
        "modelProvider": "openai",
        "input": text,
        "input[]": text[0],
        "url": Sample("data url"),
        "command": ["true"],
        "items": [{"type": "message", "role": "user", "content": [{"type": "input_text", "text": WORD}]}],
        "accessToken": Sample("token"),
        "loginId": Sample("id"),
        "keyPath": "model",
        "value": WORD,
        "environmentId": "local",
        "config": {},
    } | ({"status": "paused"} if method == "thread/goal/set" else {})

    def send(whole: Json) -> Json | None:
        # A turn that joins a running one costs a sixth as much. If it is refused, that may be the reason.
        is_usual = method == "turn/start" and whole["threadId"] == session.thread(usual_state(method))
        if is_usual and session.attempt(method, whole | {"threadId": session.thread(RUNNING)}) is None:
            return None
        return session.attempt(method, whole)

    learner = Learner(
        session,
        send,
        definitions,
        plain=plain,
        modelled=("expectedTurnId", "permissions", "permissionProfile", "config", "value", "items[]")
        + ("delivery",) * (method == "review/start")
        + ("modelProvider",) * method.startswith("thread/")
        + ("command[]", "path") * (method in ("command/exec", "thread/resume", "thread/fork"))
        + ("turnId", "threadId") * (method in ("turn/interrupt", "turn/steer")),
        known=known | {"history": {"types": {"array": {}}}},
    )
    if method == "thread/goal/set":
        params = merged(next(shapes(params, definitions)), {"required": ["threadId", "objective", "status"]})
    if not params or learner.attempt(learner.example(params)) is not None:
        return {}  # As for a method that needs a ChatGPT login. Its recorded error holds for any params.
    return learner.learn(params, learner.attempt, top=True)


def _config(session: Session, grammar: Json) -> Json:
    """Codex loads the user's config anew to list its features, which is cheaper than starting a thread."""

    def send(config: Json) -> Json | None:
        session.stage.configure(config)
        error = session.attempt("experimentalFeature/list", {"limit": 1})
        session.stage.configure({})
        if error is None and any(it in ("", " ") for it in config.values()):
            # It may still fail a thread, unless the thread's own params replace it.
            return session.attempt("thread/start", {"config": config, "ephemeral": True}) and {}
        if not error:
            return error
        cause = re.sub(r"^failed to \w*load config\w*: ", "", error["message"])
        if placed := re.match(r"\S+config.toml:\d+:\d+: (.*)", cause, re.DOTALL):
            key = ".".join(_last_key(config)).replace(WORD, "*")
            cause = f"{placed[1]}\nin `{key}`\n"
        return error | {"message": cause}

    session.folder = session.stage.codex_home
    plain = {"command": "true", "url": Sample("url"), "name": WORD}
    learner = Learner(session, send, {}, plain=plain, modelled=("required", *_MODELLED_NAMES))
    types = grammar["config"]["types"]
    nodes = {}
    for key in grammar["config"]["strict_keys"][""]:
        if key in _MODELLED_TABLES:
            nodes[key] = learner.entries(key)
        elif key not in OFFLINE_KEYS:
            schema = _table(types, key, list(_members(session, types, key)))
            nodes[key] = learner.member(key, schema)
    return nodes


def _last_key(value: object) -> list[str]:
    """The path of what is being tried, which is added last at every level."""
    if not isinstance(value, dict) or not value:
        return []
    *_, key = value
    return [key, *_last_key(value[key])]


def _members(session: Session, types: Json, key: str) -> Iterator[str]:
    """The keys of a table: those that the grammar has, and those that codex fills an empty one with."""
    for path in types:
        if path.startswith(f"{key}.") and not path.endswith("*"):
            yield path.rpartition(".")[2]
    if str(types.get(key)).startswith("struct"):
        session.stage.configure({key: {}})
        try:
            yield from session.client.result("config/read")["config"].get(key) or ()
        except KitError:
            return
        finally:
            session.stage.configure({})


def _table(types: Json, key: str, members: list[str]) -> Json:
    def table(names: list[str], above: str, *required: str) -> Json:
        properties = {name: _value(types.get(f"{above}.{name}")) for name in sorted(names)}
        return {"type": "object", "properties": properties, "required": required}

    if not members:
        return _value(types.get(key))
    if (each := f"{key}.*") not in types:
        return table(members, key)
    entry = table(members, each, *["name"] * ("name" in members))
    if "command" in members:
        http = [name for name in members if name in ("url", "http_headers")]
        stdio = [name for name in members if name not in http]
        entry = {"anyOf": [table(stdio, each, "command"), table(http, each, "url")]}
    return {"type": "object", "additionalProperties": entry}


def _value(expected: str | list[str] | None) -> Json:
    """The schema of a key, from the grammar's words for its type. Words and switches need no more trying."""
    if isinstance(expected, list) or expected == "a boolean":
        return {"type": "null"}
    if expected in ("a string", "path string"):
        return {"type": "string"}
    return {"type": "integer"} if re.fullmatch(r"[iu](\d\d|size)", expected or "") else _ANY


def _flags(session: Session, grammar: Json) -> Json:
    def send(given: Json) -> Json | None:
        before = set(session.folder.iterdir())
        error = session.attempt_exec(*(f"--{name}={value}" for name, value in given.items()))
        # A file that `-o` has made would change the class of a later sample.
        for made in set(session.folder.iterdir()) - before:
            shutil.rmtree(made) if made.is_dir() else made.unlink()
        return error

    session.folder = session.stage.workspace
    options = grammar["commands"]["exec"]["options"]
    learner = Learner(session, send, {}, modelled=("cd",))
    return {
        name: learner.member(name, {"type": "string"})
        for name, option in options.items()
        if option["takes"] and "choices" not in option
        if name not in ("config", "enable", "disable", *UNMODELLED_FLAGS)
    }
