"""The exit family: the outcome that a harness reports is the one that the turn had."""
