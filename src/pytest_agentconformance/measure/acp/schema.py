"""Reducing the ACP schema to the form of a pack's schema.json: its structure, indexed by method."""

from ..schemas import Schema, bare, reachable

#: By the side that handles a method, who sends it. The agent stands where app-server does.
_SENDERS = {"agent": ("client",), "client": ("server",), "protocol": ("client", "server")}
_PARTS = {
    "Request": ("requests", "params"),
    "Response": ("requests", "result"),
    "Notification": ("notifications", "params"),
}


def reduce_schema(published: Schema) -> Schema:
    index: Schema = {}
    for name, definition in published["$defs"].items():
        for sender in _SENDERS.get(definition.get("x-side"), ()):
            kind, part = next(place for suffix, place in _PARTS.items() if name.endswith(suffix))
            entry = index.setdefault(f"{sender}_{kind}", {}).setdefault(definition["x-method"], {})
            entry[part] = {"$ref": f"#/definitions/{name}"}
    definitions = {name: bare(definition) for name, definition in published["$defs"].items()}
    return {"definitions": reachable(index, definitions), **dict(sorted(index.items()))}


def required_params(schema: Schema) -> dict[str, list[str]]:
    """The members that each of a client's requests must have."""
    return {
        method: schema["definitions"][entry["params"]["$ref"].rpartition("/")[2]].get("required", [])
        for method, entry in schema["client_requests"].items()
    }
