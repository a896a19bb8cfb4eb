"""Usage: python FOLDER TRANSPORT [MODULE], where MODULE holds the driver to run."""

import os
import sys
from importlib import import_module


def main(transport: str, module: str = "driver") -> None:
    # The folder is imported as a package of its own, whatever it is called and whatever surrounds it.
    parent, package = os.path.split(os.path.dirname(os.path.abspath(__file__)))
    sys.path.append(parent)
    sys.exit(import_module(f"{package}.{module}").main(transport))


if __name__ == "__main__":
    main(*sys.argv[1:])
