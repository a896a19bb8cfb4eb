"""Learning what a release refuses, by trying near misses of its own schema on it: a pack's refusals.json."""
