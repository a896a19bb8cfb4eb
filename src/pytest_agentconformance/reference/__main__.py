"""Usage: python FOLDER app-server|exec|acp|flawed|serve|ask"""

import os
import sys
from importlib import import_module

MODULES = {"app-server": "driver", "exec": "driver", "acp": "acp", "flawed": "flawed"}
MODULES |= {"serve": "service", "ask": "service"}


def main(which: str) -> None:
    # The folder is imported as a package of its own, whatever it is called and whatever surrounds it.
    parent, package = os.path.split(os.path.dirname(os.path.abspath(__file__)))
    sys.path.append(parent)
    sys.exit(import_module(f"{package}.{MODULES[which]}").main(which))


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in MODULES:
        sys.exit(__doc__)
    main(sys.argv[1])
