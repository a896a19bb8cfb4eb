"""Making what the fake ACP agent plays: recordings of a real bridge on real codex, cut into templates."""
