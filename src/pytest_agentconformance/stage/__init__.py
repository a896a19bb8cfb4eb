"""Running a harness on a stage, and gathering what it did."""
