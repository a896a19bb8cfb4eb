"""A git repository with one empty commit, written directly: running git would cost more than a whole turn."""

import hashlib
import zlib
from pathlib import Path

_NAME, _EMAIL = "agentconformance", "stage@example.invalid"
IDENTITY = f"[user]\n\tname = {_NAME}\n\temail = {_EMAIL}\n"


def create_repository(folder: Path) -> None:
    git = folder / ".git"
    who = f"{_NAME} <{_EMAIL}> 1700000000 +0000"
    tree = _store(git, "tree", "")
    commit = _store(git, "commit", f"tree {tree}\nauthor {who}\ncommitter {who}\n\nStart\n")
    (git / "refs" / "heads").mkdir(parents=True, exist_ok=True)
    (git / "refs" / "heads" / "main").write_text(commit + "\n")
    (git / "HEAD").write_text("ref: refs/heads/main\n")
    (git / "config").write_text("[core]\n\trepositoryformatversion = 0\n\tbare = false\n")


def _store(git: Path, kind: str, body: str) -> str:
    content = f"{kind} {len(body)}\0{body}".encode()
    name = hashlib.sha1(content, usedforsecurity=False).hexdigest()
    (git / "objects" / name[:2]).mkdir(parents=True, exist_ok=True)
    (git / "objects" / name[:2] / name[2:]).write_bytes(zlib.compress(content))
    return name
