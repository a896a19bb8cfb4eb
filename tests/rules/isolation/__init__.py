"""The protocol, trust and mcp rules on harnesses that are not the reference."""
