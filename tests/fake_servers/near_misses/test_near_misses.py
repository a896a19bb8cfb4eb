"""The fake refuses what real codex refuses, and nothing else, or it reports a gap."""

import json
import re
import subprocess
import sys

import pytest

from pytest_agentconformance.model.pack import shipped_packs
from pytest_agentconformance.stage.network import loopback_only
from tests.support.tools import ROOT, real_codex_binary

from .inputs import Inputs

*OLDER, NEWEST = shipped_packs()
FULL = {"request": 1000, "config": 500, "flags": 100}
#: Methods and members of which no use that codex accepts may be a gap.
FEATURES = re.compile(
    "review/|compact/|steer|goal/|command/exec|feedback/|enablement/|utput.?[Ss]chema|dynamicTools"
)


def compare(pack, inputs):
    """Each input, with what real codex and the fake made of it."""
    program = [
        sys.executable,
        "-m",
        f"{__package__}.sides",
        str(real_codex_binary(pack.version)),
        pack.version,
    ]
    lines = "".join(f"{json.dumps(given)}\n" for given in inputs)
    output = subprocess.check_output(loopback_only(program), cwd=ROOT, input=lines, text=True)
    return [(given, *json.loads(line)) for given, line in zip(inputs, output.splitlines(), strict=True)]


def disagree(real, fake):
    return not fake["gaps"] and (real["error"] is None) != (fake["error"] is None)


def is_gap_in_a_feature(given, real, fake):
    return real["error"] is None and any(
        FEATURES.search(f"{given.get('method')} {gap}") for gap in fake["gaps"]
    )


@pytest.mark.parametrize(
    ("pack", "counts"),
    [
        pytest.param(NEWEST, {"request": 60, "config": 30, "flags": 4}, id="few"),
        pytest.param(NEWEST, FULL, id=NEWEST.version, marks=pytest.mark.sweep),
        *(
            pytest.param(
                it, {kind: n // 5 for kind, n in FULL.items()}, id=it.version, marks=pytest.mark.sweep
            )
            for it in OLDER
        ),
    ],
)
def test_generated_inputs_are_refused_by_both_or_by_neither(pack, counts):
    draws = {kind: getattr(Inputs(pack, f"{kind} {pack.version}"), kind) for kind in counts}
    results = compare(pack, [draws[kind]() for kind, count in counts.items() for _ in range(count)])

    refused = sum(real["error"] is not None for _, real, _ in results)
    gaps = sum(bool(fake["gaps"]) for _, _, fake in results)
    print(f"{len(results)} inputs: {refused} refused by real codex, {gaps} gaps")
    wrong = [each for each in results if disagree(*each[1:]) or is_gap_in_a_feature(*each)]
    assert not wrong, "\n".join(json.dumps(each)[:600] for each in wrong)
    assert gaps <= len(results) / 20
    assert len(results) / 5 < refused < len(results) * 4 / 5
