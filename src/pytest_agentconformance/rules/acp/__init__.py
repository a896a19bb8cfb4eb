"""Rules for an ACP client. What ACP can express of another family is in that family's `acp.py`."""
