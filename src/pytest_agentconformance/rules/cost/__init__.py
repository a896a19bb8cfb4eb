"""The cost family: tokens are counted once, priced rightly and billed to the right account."""
