"""Regression: replaying a harness's recordings against it, and holding what it does to snapshots."""
