"""The docs are current, and their examples run.

A code block whose first line is a comment with a file's name is that file. In a `console` block each `$`
command is run beside the page's files, and each line under it must be in the output; `…` stands for anything.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from pytest_agentconformance import cli
from pytest_agentconformance.model.config import ConfigFile
from pytest_agentconformance.reports import manual
from pytest_agentconformance.suite.catalogue import load_rules
from tests.support.tools import ROOT, need

from . import verdicts_page

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@pytest.fixture(autouse=True)
def as_in_an_active_environment(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)


def blocks(page, *languages):
    found = re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", page.read_text())
    return [text for language, text in found if language in languages or not languages]


def lay_out(page, folder):
    """The page's files, beside a small flawed harness called mybot."""
    shutil.copytree(Path(__file__).with_name("project"), folder, dirs_exist_ok=True)
    for text in blocks(page):
        if named := re.match(r"(?:#|//) ([\w.-]+\.\w+)\n", text):
            (folder / named[1]).write_text(text)


@pytest.mark.parametrize(
    ("name", "generate"),
    [("rules.md", lambda: manual.page(load_rules())), ("verdicts.md", verdicts_page.page)],
)
def test_generated_pages_are_current(name, generate):
    assert (ROOT / "docs" / name).read_text() == generate(), "run `make docs`"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.stem
)
def test_sessions_print_what_they_show(page, tmp_path):
    need("node")
    lay_out(page, tmp_path)
    for session in "".join(blocks(page, "console")).removeprefix("$ ").split("\n$ "):
        command, *expected = session.splitlines()
        done = subprocess.run(command, shell=True, cwd=tmp_path, input="", capture_output=True, text=True)
        output = done.stdout + done.stderr
        for line in expected:
            assert re.search(".*".join(map(re.escape, line.split("…"))), output), (
                f"{command}\n{line}\n{output}"
            )


@each_page
def test_commands_configs_and_code_parse(page):
    for text in blocks(page, "toml"):
        ConfigFile.model_validate(tomllib.loads(text))
    for text in blocks(page, "python"):
        compile(text, page.name, "exec")
    for line in re.findall(r"(?m)^agentconformance (.*)", "".join(blocks(page, "sh")).replace("\\\n", " ")):
        words = shlex.split(line, comments=True)
        assert cli._parser(words[0]).parse_args(words).handler


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}
