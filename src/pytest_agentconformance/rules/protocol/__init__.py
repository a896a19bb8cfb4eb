"""The protocol family: this release of codex understands what the harness sends it."""
