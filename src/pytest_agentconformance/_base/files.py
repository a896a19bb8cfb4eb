"""Reading files as people really save them, and writing files whole or not at all."""

import json
import os
import tempfile
from pathlib import Path

from .errors import KitError


def read_text(path: Path, limit: int = 256 * 2**20) -> str:
    """A file's text with Unix line ends."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1) if path.stat().st_size > limit else file.read()
    except OSError as error:
        raise KitError(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > limit:
        raise KitError(f"{path}: larger than the limit of {limit // 2**20} MiB")
    try:
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise KitError(f"{path}:{line}: not UTF-8 or UTF-16 text; save the file as UTF-8") from None


def write_atomically(path: Path, content: str | bytes, mode: int = 0o644) -> None:
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file() and not path.is_dir():
            path.write_bytes(data)  # a device or pipe such as /dev/stdout, which must not be replaced
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as folder:
            draft = Path(folder) / "draft"
            draft.write_bytes(data)
            draft.chmod(mode)
            os.replace(draft, target)
    except OSError as error:
        raise KitError(f"{path}: cannot be written: {error.strerror}") from None


def shown(path: Path | str) -> str:
    """A path as short as it can be shown: relative, if it lies under the current folder."""
    path = Path(path)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
