"""Errors, files, text and the fixed words: what every layer needs."""
