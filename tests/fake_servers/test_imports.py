import ast
import sys

from tests.support.tools import ROOT


def test_the_stand_ins_import_only_the_standard_library_unless_a_harness_listens():
    for file in (ROOT / "fake_servers").rglob("*.py"):
        allowed = sys.stdlib_module_names | (
            {"websockets"} if file.stem in ("sockets", "upstream") else set()
        )
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                assert node.level <= len(file.relative_to(ROOT / "fake_servers").parts), file
            elif isinstance(node, ast.ImportFrom):
                assert node.module.partition(".")[0] in allowed, file
            elif isinstance(node, ast.Import):
                assert {each.name.partition(".")[0] for each in node.names} <= allowed, file
