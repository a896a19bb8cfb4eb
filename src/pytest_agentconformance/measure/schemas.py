"""Reducing the schemas that codex generates to a pack's schema.json: their structure, indexed by method."""

import json
import re
from collections.abc import Iterator, Set
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

BUNDLE = "codex_app_server_protocol.schemas.json"
_UNIONS = {
    "client_requests": "ClientRequest",
    "client_notifications": "ClientNotification",
    "server_requests": "ServerRequest",
    "server_notifications": "ServerNotification",
}
_PROSE = {"description", "title", "$schema", "examples"}
_REF = "#/definitions/"


def reduce_schemas(stable: Path, experimental: Path) -> Schema:
    """schema.json, from the folders that `generate-json-schema` fills without and with `--experimental`."""
    whole, public = _index(experimental), _index(stable)
    requests = whole["client_requests"]
    fields = {
        method: sorted(_param_names(whole, method) - _param_names(public, method))
        for method in public["client_requests"]
        if method in requests
    }
    methods = {method for section in _UNIONS for method in whole[section] if method not in public[section]}
    whole["experimental"] = {
        "methods": sorted(methods),
        "fields": {method: names for method, names in fields.items() if names},
    }
    return whole


def reachable(schema: Any, definitions: Schema) -> Schema:
    """The definitions that a schema needs."""
    found: Schema = {}
    pending = list(_references(schema))
    while pending:
        if (name := pending.pop()) not in found:
            found[name] = definitions[name]
            pending.extend(_references(found[name]))
    return dict(sorted(found.items()))


def _index(folder: Path) -> Schema:
    definitions = _flatten(json.loads((folder / BUNDLE).read_bytes())["definitions"])
    index: Schema = {}
    for section, union in _UNIONS.items():
        index[section] = {}
        for variant in definitions[union]["oneOf"]:
            members = variant["properties"]
            entry = {"params": members.get("params", {})}
            if "params" not in variant["required"]:
                entry["params_optional"] = True
            index[section][members["method"]["enum"][0]] = entry
    _add_results({**index["client_requests"], **index["server_requests"]}, definitions)
    return {"definitions": reachable(index, definitions), **index}


def _flatten(nested: Schema) -> Schema:
    """One namespace for the bundle's two. Where they disagree on a name, the inner one is qualified."""
    outer = {name: schema for name, schema in nested.items() if name != "v2"}
    inner = nested.get("v2", {})
    clashes = {n for n in inner.keys() & outer.keys() if bare(inner[n]) != bare(outer[n])}
    renamed = {(f"v2.{name}" if name in clashes else name): schema for name, schema in inner.items()}
    return {name: bare(schema, clashes) for name, schema in (outer | renamed).items()}


def bare(schema: Any, clashes: Set[str] = frozenset()) -> Any:
    """A schema without its prose, and with flat references."""
    if isinstance(schema, list):
        return [bare(part, clashes) for part in schema]
    if not isinstance(schema, dict):
        return schema
    kept: dict[str, Any] = {}
    for keyword, value in schema.items():
        if keyword == "$ref":
            name = value.rpartition("/")[2]
            kept[keyword] = _REF + (f"v2.{name}" if "/v2/" in value and name in clashes else name)
        elif keyword == "properties":
            kept[keyword] = {name: bare(member, clashes) for name, member in value.items()}
        elif keyword in ("default", "enum", "const"):
            kept[keyword] = value
        elif keyword not in _PROSE:
            kept[keyword] = bare(value, clashes)
    return kept


def _add_results(requests: Schema, definitions: Schema) -> None:
    """The bundle does not say which response answers which request, so the names have to.

    `XParams` is answered by `XResponse`. Any other request gets the leftover response whose every word is in
    the request's own names, or else the empty schema, which accepts anything.
    """
    spare = {name for name in definitions if name.endswith("Response") and not name.startswith("JSONRPC")}
    for entry in requests.values():
        name = next(_references(entry["params"]), "").removeprefix("Nullable").removesuffix("Params")
        if f"{name}Response" in definitions:
            entry["result"] = {"$ref": f"{_REF}{name}Response"}
            spare.discard(f"{name}Response")
    for method, entry in requests.items():
        if "result" not in entry:
            known = _words(method) | _words(next(_references(entry["params"]), "")) | {"get", "response"}
            fitting = sorted((name for name in spare if _words(name) <= known), key=lambda n: (len(n), n))
            entry["result"] = {"$ref": _REF + fitting[-1]} if fitting else {}


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+", name)}


def _references(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        if isinstance(schema.get("$ref"), str):
            yield schema["$ref"].removeprefix(_REF)
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from _references(part)


def _param_names(index: Schema, method: str) -> set[str]:
    name = next(_references(index["client_requests"][method]["params"]), None)
    return set(index["definitions"][name].get("properties", ())) if name else set()
