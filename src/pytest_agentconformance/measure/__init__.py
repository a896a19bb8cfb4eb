"""Making packs: fetching a real codex, and measuring it."""
