"""`agentconformance demo`."""

import argparse
import tempfile
from pathlib import Path

from .._base.vocabulary import APP_SERVER, Status
from ..model.config import Config
from ..model.verdicts import Report, Verdict
from ..reference.launching import FLAWS, flawed_harness, reference_harness
from ..reports.terminal import console, print_report
from ..suite.checker import Checker, Options
from .selection import report_with_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(_: argparse.Namespace) -> int:
    harnesses = {"reference": reference_harness(APP_SERVER), "flawed": flawed_harness()}
    results: list[Verdict] = []
    with tempfile.TemporaryDirectory(prefix="agentconformance-demo-") as folder:
        config = Config(harness=harnesses, root=Path(folder))
        for name, rules in (("reference", []), ("flawed", ["exit.success", *sorted(FLAWS)])):
            with Checker(config, Options(harnesses=[name], rules=rules)) as checker:
                results += report_with_progress(checker).results
    out = console()
    print_report(out, Report(results=tuple(map(_for_show, results))))
    if surprises := [verdict for verdict in results if verdict.status not in _expected(verdict)]:
        names = ", ".join(f"{verdict.harness}::{verdict.rule}" for verdict in surprises)
        out.print(f"\nNot as expected: {names}. The kit does not work on this machine.", style="bold red")
        return 1
    out.print("\nAs expected: the reference harness keeps every rule, and each planted flaw was found.")
    out.print("Now yours: agentconformance init")
    return 0


def _expected(verdict: Verdict) -> tuple[Status, ...]:
    if verdict.harness == "reference":
        return Status.PASS, Status.NOT_APPLICABLE
    return (Status.FAIL, Status.WARN) if verdict.rule in FLAWS else (Status.PASS,)


def _for_show(verdict: Verdict) -> Verdict:
    """The demo leaves nothing behind, so it points at no evidence."""
    scenarios = tuple(each.model_copy(update={"evidence": None, "again": None}) for each in verdict.scenarios)
    return verdict.model_copy(update={"scenarios": scenarios, "again": ""})
