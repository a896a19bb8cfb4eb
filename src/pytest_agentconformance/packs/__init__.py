"""Packs: all that is known about one codex release, and the code that measures it."""
