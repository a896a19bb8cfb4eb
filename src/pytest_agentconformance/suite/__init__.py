"""From a config to verdicts: which runs are needed, and what they amount to."""
