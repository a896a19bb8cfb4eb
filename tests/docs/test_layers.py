"""Imports run in the one direction that docs/architecture.md gives."""

import ast
import re
import sys

from tests.support.tools import ROOT

PACKAGE = ROOT / "src" / "pytest_agentconformance"


def imports(file):
    return [
        node
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]


def test_each_layer_imports_only_from_itself_and_below():
    table = (ROOT / "docs/architecture.md").read_text().partition("| Layer |")[2].partition("\n\n")[0]
    rows = [re.findall(r"`(\w+)", line.split("|")[2]) for line in table.splitlines()[2:]]
    depth = {name: number for number, row in enumerate(rows) for name in row}
    upward = []
    for file in PACKAGE.rglob("*.py"):
        parts = file.relative_to(PACKAGE).with_suffix("").parts
        for node in imports(file):
            if getattr(node, "level", 0) == len(parts) and not parts[0].startswith("__"):
                targets = [node.module] if node.module else [alias.name for alias in node.names]
                upward += [(parts, name) for name in targets if depth[name.split(".")[0]] < depth[parts[0]]]
    assert upward == []


def test_the_stand_ins_import_only_the_standard_library():
    for file in (ROOT / "fake_servers").rglob("*.py"):
        for node in imports(file):
            if getattr(node, "level", 0):
                assert node.level <= len(file.relative_to(ROOT / "fake_servers").parts), file
            else:
                names = (
                    [node.module] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
                )
                assert {name.partition(".")[0] for name in names} <= sys.stdlib_module_names, file
