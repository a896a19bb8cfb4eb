"""The stream family: bytes get to and from codex intact, in any size and any cut."""
