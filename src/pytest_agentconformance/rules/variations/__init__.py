"""The ways in which real life is awkward, and the rules that are held to them."""
