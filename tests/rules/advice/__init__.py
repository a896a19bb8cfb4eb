"""Every Fix that names a flag or a setting, tried on real codex."""
