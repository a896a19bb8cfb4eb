"""Which app-server methods the fake plays."""

from __future__ import annotations

from ..templates import Templates

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def played_methods(pack: str, methods: Iterable[str]) -> list[str]:
    from .app_server import _handler
    from .discovery import as_recorded

    recorded = Templates(pack, "discovery")
    return [method for method in methods if _handler(method) is not as_recorded or recorded.get(method)]
