"""The upgrade gate: what gets worse for a harness between two codex releases."""
