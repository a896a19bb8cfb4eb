"""Made-up secrets that look real enough for a redactor and occur nowhere by chance."""

import base64
import hashlib


def canary(label: str, prefix: str = "") -> str:
    """The same 40 letters and digits for a label in every run, after `prefix`."""
    digest = base64.b64encode(hashlib.sha512(f"agentconformance:{label}".encode()).digest()).decode()
    return prefix + "".join(filter(str.isalnum, digest))[:40]


#: The API key that every stage holds.
KEY = canary("api-key", "sk-proj-")
