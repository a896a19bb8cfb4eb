"""Hypothesis strategies and in-process checks, for harnesses that are written in Python."""

from ..rules._shared.generated.steps import usages
from ..rules._shared.generated.texts import texts
from .checks import check_price, check_redactor, check_reducer
from .generating import secret_texts, turns
from .sessions import check_sessions
from .single_turns import GeneratedTurn

__all__ = [
    "GeneratedTurn",
    "check_price",
    "check_redactor",
    "check_reducer",
    "check_sessions",
    "secret_texts",
    "texts",
    "turns",
    "usages",
]
