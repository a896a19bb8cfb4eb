"""The kit as users get it: built, installed elsewhere, and used in another repository."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import zipfile
from pathlib import Path

import pytest

from tests.support.project import TRUSTING
from tests.support.tools import ROOT, conda_program, need, run

NOBODY = 65534


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository of its own, so that uncommitted work is tested too."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("src", "fake_servers", "fixtures"):
        shutil.copytree(
            ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE", "NOTICE"):
        shutil.copy(ROOT / name, folder)
    git = (need("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for arguments in (("init",), ("add", "."), ("commit", "-m", "All")):
        run(*git, *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built from the sdist, as for a release."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, repository)
    return next(folder.glob("*.whl"))


def install(folder, *requirements, python=None):
    """A new environment. Without a python of its own it borrows this one's dependencies, which is quick."""
    run(python or sys.executable, "-m", "venv", "--without-pip", folder)
    pip = (sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--quiet")
    run(*pip, *([] if python else ["--no-deps"]), *requirements)
    if not python:
        # A folder that a .pth file names has its own .pth files ignored, so the checkout stays out of reach.
        (next(folder.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin"


def assert_checks_a_harness(bin, project, **keywords):
    project.harness(TRUSTING)
    rules = ["-k", "exit.success or exit.no-terminal-event"]
    command = [bin / "python", "-m", "pytest", "--agentconformance", *rules]
    done = subprocess.run(command, capture_output=True, text=True, **keywords)
    assert "1 failed, 1 passed" in done.stdout, done.stdout + done.stderr


def assert_demo_works(bin):
    done = subprocess.run([bin / "agentconformance", "demo"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_wheel_is_one_small_package(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.partition("/")[0] for name in names if ".dist-info/" not in name} == {
        "pytest_agentconformance"
    }
    assert sum(name.endswith("/pack.json") and "/acp/" not in name for name in names) == 4
    assert wheel.stat().st_size < 3_000_000


def test_from_a_wheel_in_an_awkward_folder_beside_pytest_codex(wheel, project, tmp_path):
    bin = install(tmp_path / "ën v", wheel, "pytest-codex")
    assert_checks_a_harness(bin, project)


def test_from_a_source_zip(repository, wheel, tmp_path):
    """As GitHub serves it. pip unpacks each symlink as a plain file."""
    archive = tmp_path / "main.zip"
    run(need("git"), "archive", "--prefix=kit-main/", "-o", archive, "HEAD", cwd=repository)
    bin = install(tmp_path / "ën v", archive)
    site = next(bin.parent.glob("lib/*/site-packages"))
    names = [name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name]
    assert [name for name in names if not (site / name).is_file()] == []
    assert_demo_works(bin)


@pytest.mark.sweep
def test_from_a_git_url(repository, project, tmp_path):
    bin = install(tmp_path / "env", f"git+{repository.as_uri()}")
    assert_checks_a_harness(bin, project)
    assert_demo_works(bin)


@pytest.mark.sweep
@pytest.mark.skipif(os.geteuid() != 0, reason="every other test has run as a user who is not root")
def test_as_another_user_from_a_read_only_install(wheel, project):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        bin = install(Path(folder, "env"), wheel, python=need("/usr/bin/python3"))
        project.harness(TRUSTING)
        read_only = shutil.copytree(project.root, Path(folder, "project"))
        temp = Path(folder, "temp")
        temp.mkdir()
        os.chown(temp, NOBODY, NOBODY)
        as_nobody = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "cwd": read_only}
        env = {"PATH": os.defpath, "HOME": "/nonexistent", "TMPDIR": str(temp)}
        assert_checks_a_harness(bin, project, env=env, **as_nobody)


@pytest.mark.sweep
@pytest.mark.parametrize("end", ["oldest", "newest"])
def test_at_the_ends_of_the_supported_versions(wheel, project, tmp_path, end):
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    oldest = [requirement.replace(">=", "==").partition(",")[0] for requirement in required]
    python = conda_program("python", "python=3.11" if end == "oldest" else "python=3.14")
    bin = install(tmp_path / "env", wheel, *(oldest if end == "oldest" else []), python=python)
    assert_checks_a_harness(bin, project)
    assert_demo_works(bin)
