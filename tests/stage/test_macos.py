"""What differs on macOS, simulated."""

import os
import platform
import resource
import sys
from collections import Counter
from contextlib import ExitStack
from types import SimpleNamespace

import psutil
import pytest

from pytest_agentconformance import scripted
from pytest_agentconformance._base.scratch import scratch_folder
from pytest_agentconformance.fake_servers.wire import pacing
from pytest_agentconformance.measure.fetch import binary_in
from pytest_agentconformance.suite.catalogue import scenarios
from tests.mutants.machinery.checking import built_in_rules
from tests.support.project import CAREFUL


@pytest.mark.parametrize(
    ("before", "status"),
    [("time.sleep(600)", "error"), ("while time.process_time() < 1: pass", "pass")],
    ids=["sleeps", "works"],
)
def test_a_stall_is_seen_though_psutil_calls_every_process_running(project, monkeypatch, before, status):
    monkeypatch.setattr(psutil, "MACOS", True)
    monkeypatch.setattr(psutil.Process, "status", lambda _: psutil.STATUS_RUNNING)
    project.harness(f"import time\n{before}\n{CAREFUL}", "stall_s = 0.6\ntimeout_s = 60")
    ran, statuses = project.statuses("--rule", "exit.success")
    assert (statuses, "stalled" in ran.output) == ({"exit.success": status}, status == "error")


def test_trust_is_judged_under_a_temp_folder_that_is_a_symlink(project, monkeypatch):
    (project.root / "var").symlink_to(project.temp)
    monkeypatch.setattr("tempfile.tempdir", str(project.root / "var"))
    script = 'exec codex exec --json -c "projects={\\"$PWD\\"={trust_level=\\"$1\\"}}" -- "$0" </dev/null'
    for level, status in (("trusted", "fail"), ("untrusted", "not_applicable")):
        _, statuses = project.statuses(
            "--rule", "trust.project-config", "--", "sh", "-c", script, "{prompt}", level
        )
        assert statuses == {"trust.project-config": status}


def test_without_a_namespace_a_test_s_own_command_gets_proxies_that_lead_nowhere(fake_codex, monkeypatch):
    monkeypatch.setattr(scripted, "can_isolate", lambda: False)
    assert fake_codex.run("printenv", "HTTPS_PROXY").stdout.startswith("http://127.0.0.1:")


def test_a_stage_leaves_room_for_the_path_of_a_socket(monkeypatch):
    usual = "/var/folders/zz/" + "x" * 30 + "/T"
    monkeypatch.setattr("tempfile.tempdir", usual)
    with ExitStack() as stack:
        assert len(f"/private{scratch_folder(stack)}/tmp") < len(usual)


def test_no_two_names_of_the_catalogue_differ_only_in_case():
    catalogue = scenarios(built_in_rules())
    plants = {plant.path for each in catalogue.values() for act in each.acts for plant in act.plants}
    assert max(Counter(name.casefold() for name in (*catalogue, *plants)).values()) == 1


def test_the_limit_of_256_open_files_is_raised(project):
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, before[1]))
    try:
        project.kit("run", "--rule", "exit.success", "--", "true")
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] == 1024
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def test_a_pipe_s_size_tells_whether_it_has_been_read(monkeypatch):
    reading, writing = os.pipe()
    sizes = iter([5, 5, 2, 0])
    mode = os.fstat(writing).st_mode
    monkeypatch.setattr(pacing, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(
        pacing, "os", SimpleNamespace(fstat=lambda _: SimpleNamespace(st_mode=mode, st_size=next(sizes)))
    )
    with open(reading, "rb") as pipe:
        with open(writing, "wb"):
            pacing.write_apart(writing, [b"first", b"second"])
        assert (pipe.read(), list(sizes)) == (b"firstsecond", [])


def test_the_binary_of_the_darwin_package_is_found(tmp_path, monkeypatch):
    for target in ("aarch64-apple-darwin", "x86_64-apple-darwin", "aarch64-unknown-linux-musl"):
        (tmp_path / "package" / "vendor" / target / "bin").mkdir(parents=True)
        (tmp_path / "package" / "vendor" / target / "bin" / "codex").touch()
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    assert binary_in(tmp_path).parts[-3] == "aarch64-apple-darwin"
