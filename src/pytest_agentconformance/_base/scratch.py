"""Scratch folders that do not stay for long, even if the kit is killed.

Its maker holds a lock on each, which the system gives up when that process dies. So a folder that has the
mark and no lock was left by a killed run, and the next run removes it.
"""

import fcntl
import os
import shutil
import tempfile
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

_PREFIX = "agentconformance-"
_MARK = ".scratch"


def scratch_folder(stack: ExitStack) -> Path:
    """A new folder, which goes when `stack` closes."""
    temp = tempfile.gettempdir()
    # A socket's path has 104 bytes on macOS. Under its long default temp folder a stage would leave a harness
    # too few of them.
    temp = "/tmp" if temp.removeprefix("/private").startswith("/var/folders/") else temp
    _remove_abandoned(temp)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=temp)).resolve()
    descriptor = _open(folder, stack)
    stack.callback(remove, folder)
    # Where folders take no locks, as on NFS, it gets no mark.
    with suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        (folder / _MARK).touch()
    return folder


@cache
def _remove_abandoned(temp: str) -> None:
    for folder in Path(temp).glob(f"{_PREFIX}*"):
        with suppress(OSError), ExitStack() as stack:
            descriptor = _open(folder, stack)
            if os.fstat(descriptor).st_uid == os.geteuid() and (folder / _MARK).exists():
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove(folder)


def _open(folder: Path, stack: ExitStack) -> int:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    stack.callback(os.close, descriptor)
    return descriptor


def remove(root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    if root.exists():
        # A harness may leave read-only folders, as Go's module cache is.
        for parent, folders, _ in os.walk(root):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(0o700)
        shutil.rmtree(root, ignore_errors=True)
