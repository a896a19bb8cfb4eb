"""Codex's ways of saying no."""

INVALID_REQUEST = -32600
INTERNAL_ERROR = -32603


class Refusal(Exception):
    """`what` is `argv`, `config`, `start` or `request`. `message` goes to stderr, or into an error reply."""

    def __init__(self, what: str, message: str, exit_code: int = 1, rpc_code: int = INVALID_REQUEST) -> None:
        super().__init__(message)
        self.what = what
        self.message = message
        self.exit_code = exit_code
        self.rpc_code = rpc_code


class BadConfig(Exception):
    """A config that codex cannot load. Each command has its own words to put before the cause."""

    def __init__(self, cause: str, *, malformed: bool = False, fatal: bool = False) -> None:
        super().__init__(cause)
        self.cause = cause
        #: Whether the trouble is with syntax or types, as against meaning.
        self.malformed = malformed
        #: Whether app-server exits, where otherwise it starts and refuses each thread.
        self.fatal = fatal

    def on_stderr(self) -> Refusal:
        return Refusal(
            "config", f"{'Error loading config.toml' if self.malformed else 'Error'}: {self.cause}"
        )

    def in_reply(self) -> Refusal:
        return Refusal("config", f"failed to load configuration: {self.cause}")
