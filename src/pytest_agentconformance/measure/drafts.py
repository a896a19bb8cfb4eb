"""Folders that appear whole or not at all."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from .._base.errors import KitError

_PREFIX = ".draft-"


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """An empty folder that takes the place of `target` if the block ends well, and is removed if not."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(target.parent)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=f"{_PREFIX}{os.getpid()}-") as scratch:
            draft = Path(scratch) / "new"
            draft.mkdir()
            yield draft
            if target.exists():
                target.rename(Path(scratch) / "old")
            draft.rename(target)
    except KeyboardInterrupt:
        raise KitError(f"{target}: interrupted, and nothing was kept; run the command again") from None
    except OSError as error:
        raise KitError(f"{target}: cannot be written: {error.strerror or error}") from None


@contextmanager
def alone(folder: Path) -> Iterator[None]:
    """Keep other processes out of a folder of the cache, so that parallel runs fill each entry once."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise KitError(
            f"{folder}: cannot be written: {error.strerror}; set AGENTCONFORMANCE_CACHE to another folder"
        ) from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


def _remove_abandoned(folder: Path) -> None:
    """A killed process leaves its draft behind."""
    for draft in folder.glob(f"{_PREFIX}[0-9]*-*"):
        owner = draft.name.split("-")[1]
        if owner.isdigit() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(draft, ignore_errors=True)
