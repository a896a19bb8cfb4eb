"""Usage: python -IS launch.py FAMILY.CLASS TRANSPORT [PORT]"""

import os
import sys
from importlib import import_module
from types import ModuleType

ROOT = os.path.abspath(os.path.join(__file__, *[os.pardir] * 4))


def launch(name, transport, *_port):
    # The kit's package is only a path here: its own imports would cost more than the whole run.
    kit = sys.modules["pytest_agentconformance"] = ModuleType("pytest_agentconformance")
    kit.__path__ = [os.path.join(ROOT, "src", "pytest_agentconformance")]
    sys.path.append(ROOT)
    import_module(f"tests.mutants.{name.partition('.')[0]}")
    parts = import_module("tests.mutants.machinery.declaring").DECLARED[name].parts
    return import_module("tests.mutants.machinery.assembling").main(parts, transport)


if __name__ == "__main__":
    sys.exit(launch(*sys.argv[1:]))
