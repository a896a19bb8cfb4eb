"""Transcripts: reading, writing, checking and replaying what crossed the wire."""
