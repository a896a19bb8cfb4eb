"""Validation at a file boundary, with errors that a person can act on."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from .errors import KitError, did_you_mean

M = TypeVar("M", bound=BaseModel)

_PLAINLY = {
    "tuple_type": "expected a list",
    "list_type": "expected a list",
    "dict_type": "expected a table of keys and values",
    "model_type": "expected a table of keys and values",
    "missing": "is missing",
}


class Table(BaseModel):
    """A table of a file that users write: an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}{did_you_mean(key, cls.model_fields)}")
        return data


def describe(error: ValidationError) -> str:
    """The first problem, as `place: cause`."""
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    cause = _PLAINLY.get(problem["type"]) or problem["msg"].removeprefix("Value error, ")
    if problem["type"] not in ("value_error", "missing"):
        cause += f", got {problem['input']!r:.80}"
    return f"{place}: {cause}" if place else cause


def validate(model: type[M], data: Any, where: Path | str) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise KitError(f"{where}: {describe(error)}") from None
