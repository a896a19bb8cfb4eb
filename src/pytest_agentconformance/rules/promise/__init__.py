"""Rules for what a sound harness may do either way. Each holds only a harness that promises it."""
