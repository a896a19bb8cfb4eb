"""Hypothesis strategies and in-process checks, for harnesses that are written in Python."""

from ..rules._shared.generated.texts import texts
from ..rules._shared.generated.turns import GeneratedTurn, usages
from .checks import check_price, check_redactor, check_reducer
from .generating import secret_texts, turns

__all__ = [
    "GeneratedTurn",
    "check_price",
    "check_redactor",
    "check_reducer",
    "secret_texts",
    "texts",
    "turns",
    "usages",
]
