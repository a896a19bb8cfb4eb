"""The trust family: neither a checkout nor an old setting gets more than the harness meant to give."""
