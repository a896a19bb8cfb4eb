"""Starts `harness.py` under `python -IS`, which leaves a script's folder out of the path."""

import os
import sys

sys.path.insert(0, os.path.dirname(__file__))

from harness import main

main(*sys.argv[1:])
