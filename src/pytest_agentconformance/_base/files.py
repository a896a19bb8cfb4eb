"""Reading files as people really save them, and writing files whole or not at all."""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .errors import KitError
from .masker import MASKER

_DESCRIPTORS = Path("/dev/fd")


def read_text(path: Path, limit: int = 256 * 2**20, errors: str = "strict") -> str:
    """A file's text with Unix line ends."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1) if path.stat().st_size > limit else file.read()
    except OSError as error:
        raise KitError(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > limit:
        raise KitError(f"{path}: larger than the limit of {limit // 2**20} MiB")
    try:
        return data.decode(json.detect_encoding(data), errors).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise KitError(f"{path}:{line}: not UTF-8 or UTF-16 text; save the file as UTF-8") from None


def is_stream(path: Path) -> bool:
    """Whether a path must not be replaced: `-`, a pipe, a device, or a file that is handed over open."""
    is_special = path.exists() and not path.is_file() and not path.is_dir()
    return (
        is_special
        or is_stdout(path)
        or _is_open_as(path, 2)
        or path.parent.resolve() == _DESCRIPTORS.resolve()
    )


def is_stdout(path: Path) -> bool:
    return str(path) == "-" or _is_open_as(path, 1)


def _is_open_as(path: Path, descriptor: int) -> bool:
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    return False


def write_atomically(
    path: Path, content: str | bytes, mode: int | None = None, *, append: bool = False
) -> None:
    """All that the kit stores goes through here, and is masked. A stream is added to.

    Without a `mode`, a file keeps the one that it has, and a new one follows the umask.
    """
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    data = MASKER.text(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    try:
        if append or is_stream(path):
            sys.stdout.flush()
            descriptor = 1 if is_stdout(path) else 2 if _is_open_as(path, 2) else None
            with open(os.dup(descriptor) if descriptor else path, "wb" if descriptor else "ab") as stream:
                stream.write(data)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as folder:
            draft = Path(folder) / "draft"
            draft.write_bytes(data)
            if mode is not None:
                draft.chmod(mode)
            elif target.is_file():
                shutil.copymode(target, draft)
            os.replace(draft, target)
    except BrokenPipeError:
        return  # Its reader wants no more, and the other files are still to be written.
    except OSError as error:
        raise KitError(f"{path}: cannot be written: {error.strerror}") from None


def write_all(files: Iterable[tuple[Path, str]]) -> None:
    """One that cannot be written does not cost the others."""
    errors = []
    for path, text in files:
        try:
            write_atomically(path, text)
        except KitError as error:
            errors.append(str(error))
    if errors:
        raise KitError("; ".join(errors))


def shown(path: Path | str) -> str:
    """A path as short as it can be shown: relative, if it lies under the current folder."""
    path = Path(path)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
