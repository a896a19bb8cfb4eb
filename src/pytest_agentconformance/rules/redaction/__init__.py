"""The redaction family: no secret ends up where it does not belong."""
