"""Snapshots of the verdicts of real clients, with the versions that they were taken on.

`pytest tests/clients --snapshot-update` writes anew the verdicts that it takes, and with `--sweep` that is
all of them. Read the evidence of every new fail and warn.
"""

import json
from pathlib import Path

from pytest_agentconformance._base.files import write_atomically
from pytest_agentconformance._base.vocabulary import Status

from ..mutants.machinery.checking import explained

FORMAT = 1
VERDICTS = Path(__file__).parent / "verdicts"


def _entry(verdict):
    if verdict.status not in (Status.FAIL, Status.WARN):
        return {"status": verdict.status.value}
    # What follows the colon is the client's own wording, which may hold ids and times.
    return {"status": verdict.status.value, "message": verdict.message.splitlines()[0].partition(": ")[0]}


def assert_snapshot(name, report, *, packages, profile, update=False):
    """The report has the verdicts that are on file for `name`, or with `update` puts them there."""
    path = VERDICTS / f"{name}.json"
    verdicts = {verdict.rule: _entry(verdict) for verdict in report.results}
    about = {"format": FORMAT, "harness": name, "codex": report.results[0].codex}
    about |= {"profile": str(profile), "packages": packages}
    if update:
        merged = (json.loads(path.read_text())["verdicts"] if path.exists() else {}) | verdicts
        write_atomically(path, json.dumps(about | {"verdicts": merged}, indent=1, ensure_ascii=False) + "\n")
    saved = json.loads(path.read_text())
    on_file = saved.pop("verdicts")
    assert about == saved
    changed = {rule for rule in verdicts if verdicts[rule] != on_file.get(rule)}
    assert not changed, (
        f"on file: { {rule: on_file.get(rule) for rule in changed} }\n{explained(report, changed)}"
    )
