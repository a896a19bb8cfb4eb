"""The approval family: codex gets an answer to each request, and a yes only where somebody said yes."""
