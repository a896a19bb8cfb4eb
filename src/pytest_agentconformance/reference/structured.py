"""Reading an answer that has to fit a JSON schema. Codex passes the schema on, and checks nothing."""

import json
from typing import Any

from .messages import Json

_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
}


class Reader:
    def __init__(self, schema: Json) -> None:
        self.schema = schema

    def is_strict(self) -> bool:
        """Whether it is an object's, and every object is closed and requires all its members."""
        parts: list[Any] = [self.schema]
        for part in parts:
            if isinstance(part, dict) and part.get("type") == "object":
                has_optional = part.get("properties", {}).keys() - set(part.get("required", ()))
                if has_optional or part.get("additionalProperties") is not False:
                    return False
            parts += part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
        return bool(self.schema.get("type") == "object")

    def read(self, text: str) -> Any:
        """Raises ValueError."""
        value = json.loads(text)
        if not self.fits(value, self.schema):
            raise ValueError("it has another shape")
        return value

    def fits(self, value: Any, schema: Json) -> bool:
        """By types, members and items. A harness with dependencies would use a validator."""
        if isinstance(kind := schema.get("type"), str) and type(value) not in _TYPES[kind]:
            return False
        if isinstance(value, list):
            return all(self.fits(item, schema.get("items", {})) for item in value)
        if isinstance(value, dict):
            members = schema.get("properties", {})
            has_all = set(schema.get("required", ())) <= value.keys()
            return has_all and all(self.fits(each, members.get(name, {})) for name, each in value.items())
        return True
