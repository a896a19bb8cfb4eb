"""Generated cases: making them, searching them for a failure, shrinking it and keeping it."""
