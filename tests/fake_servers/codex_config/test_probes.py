import pytest

from pytest_agentconformance._base.errors import KitError
from pytest_agentconformance.fake_servers.tables import walk
from pytest_agentconformance.measure.probes import GRAMMAR, describe, probe
from pytest_agentconformance.measure.probes.registry import PROBES
from pytest_agentconformance.measure.probes.stage import ProbeStage
from pytest_agentconformance.measure.probes.worker import answer
from pytest_agentconformance.model.pack import find_pack, shipped_packs
from tests.support.sampling import unless_sampled
from tests.support.tools import real_codex_binary

from .releases import BETWEEN, NEWEST, OLDEST


@pytest.fixture
def not_codex(tmp_path):
    binary = tmp_path / "codex"
    binary.write_text("#!/bin/sh\nexit 3\n")
    binary.chmod(0o755)
    return binary


@pytest.mark.parametrize("name", [pytest.param(name, marks=unless_sampled(name, 6)) for name in PROBES])
def test_a_probe_gives_the_shipped_answer(name):
    answers = probe(real_codex_binary(NEWEST), [name])["behaviours.json"]

    assert answers[name] == find_pack(NEWEST).behaviours[name]


@pytest.mark.sweep
@pytest.mark.parametrize("version", [OLDEST, *BETWEEN, NEWEST])
def test_probing_again_gives_the_shipped_files(version):
    files = probe(real_codex_binary(version), [GRAMMAR, *PROBES])

    assert files == {name: find_pack(version).read(name) for name in ("grammar.json", "behaviours.json")}


@pytest.mark.parametrize("pack", shipped_packs(), ids=lambda pack: pack.version)
def test_a_shipped_pack_knows_every_behaviour(pack):
    assert set(pack.behaviours) == {"format", *PROBES}
    assert [path for path, it in walk(pack.behaviours) if it == "unknown" and path[-1] != "auth_status"] == []


def test_a_behaviour_that_differs_between_releases_has_a_description_and_a_fix():
    oldest, newest = (find_pack(version).behaviours for version in (OLDEST, NEWEST))
    changed = [describe(name) for name in newest if oldest[name] != newest[name]]

    assert len(changed) > 10
    assert all(it.about.endswith(".") and it.fix.endswith(".") for it in changed)


def test_a_probe_that_cannot_run_is_unknown(not_codex):
    with ProbeStage(not_codex) as stage:
        answers = {name: answer(stage, name, lambda _: None) for name in PROBES}

    assert {name: it for name, it in answers.items() if it != "unknown"} == {}


def test_a_binary_that_is_not_codex_is_refused(not_codex):
    with pytest.raises(KitError, match="cannot be measured: `completion zsh` shows no `exec` command"):
        probe(not_codex, [GRAMMAR])
