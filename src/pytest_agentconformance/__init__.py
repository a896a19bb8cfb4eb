"""A conformance kit and pytest plugin for programs that drive the codex CLI."""
