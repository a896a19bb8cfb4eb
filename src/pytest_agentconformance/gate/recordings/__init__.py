"""The team's recordings on a real binary: for the gate, and to make them anew."""
