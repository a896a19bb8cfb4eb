"""The mcp family: the servers that start are those that the harness asked for."""
