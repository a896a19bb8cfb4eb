"""What a harness launches: the fake codex, the fake ACP agent and the proxy. Standard library only."""
