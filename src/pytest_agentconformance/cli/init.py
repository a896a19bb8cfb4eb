"""`agentconformance init`."""

import argparse
import re
from pathlib import Path

from .._base.errors import KitError
from .._base.files import read_text, shown, write_atomically
from .._base.text import one_line
from .._base.vocabulary import Status
from ..model.config import FILE_NAME, find_config, load_config
from ..model.journal import Rejected
from ..proposal.config import propose
from ..proposal.programs import tests_command
from ..proposal.repository import Repository
from ..reports.failures import describe
from ..rules._shared.endings import relays_answer
from ..suite.checker import Checker, Options

_TEMPLATES = Path(__file__).with_name("templates")
#: For each language: the interpreter, the driver's name, and its arguments.
_LANGUAGES = {
    "python": ("{python}", "drive.py", ()),
    "node": ("node", "drive.mjs", ()),
    "shell": ("sh", "drive.sh", ("{prompt}",)),
}
_ORDINARY_TURN = "exit.success"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("language", nargs="?", choices=list(_LANGUAGES), help="write a driver, even where none is needed")
    add("--name", help="the harness's name; default: the folder's")
    add("--dir", type=Path, default=Path(), help="the repository; default: here")
    add("--no-run", action="store_true", help="do not try the config with an ordinary turn")


def run(args: argparse.Namespace) -> int:
    repository = Repository(args.dir.resolve())
    folder, proposal = repository.root, propose(repository, driver=bool(args.language))
    language = args.language or ("node" if repository.has("package.json") else "python")
    interpreter, script, arguments = _LANGUAGES[language]
    name = "-".join(re.findall(r"[A-Za-z0-9_]+", args.name or folder.name)) or "mybot"
    config = folder / FILE_NAME
    files = {config: proposal.text(name, [interpreter, script, *arguments])}
    if proposal.needs_driver:
        files[folder / script] = read_text(_TEMPLATES / f"{script}.txt")
    configured = find_config(folder)
    for path in (*files, *([configured] if configured and configured.parent == folder else [])):
        if path.exists():
            raise KitError(f"{shown(path)} is there already and stays as it is; move it away, or give --dir")
    for path, text in files.items():
        write_atomically(path, text)
    print(f"{files[config]}\nWrote {' and '.join(map(shown, files))}.")
    if proposal.needs_driver:
        print(f"{script} calls codex itself for now: make it call your harness.")
    if proposal.program and (unbuilt := proposal.program.unbuilt):
        print(f"{unbuilt} is not there yet: build it first.")
    if proposal.ways and (tests := tests_command(repository)):
        print(f"Tests that launch codex are judged with no config: agentconformance watch -- {tests}")
    return 0 if args.no_run else _try(config, name)


def _try(config: Path, name: str) -> int:
    """Run one ordinary turn, and say what to mend."""
    with Checker(
        load_config(config), Options(rules=[_ORDINARY_TURN, "protocol"], survey_all=False)
    ) as checker:
        examination = checker.examinations[name]
        calibration, run = examination.calibration, examination.calibration.run
        problem = calibration.error or calibration.failure
        if run and not problem:
            silent = "" if relays_answer(run) else " It prints no answer, so rules about that will not apply."
            print(f"\nAn ordinary turn works, on {run.transport}.{silent} Next: agentconformance run")
            return 0
        print(f"\nAn ordinary turn does not work yet: {examination.masker.text(one_line(str(problem)))}")
        verdicts = map(examination.verdict, checker.rules) if run and run.all(Rejected) else ()
        broken = [each for each in verdicts if each.status is Status.FAIL and each.rule != _ORDINARY_TURN]
    for verdict in broken:
        print(f"\n{describe(verdict)}")
    what = "the harness" if broken else f"`command`, `env` or the service in {shown(config)}"
    print(f"\nMend {what}. To try again: agentconformance run --rule {_ORDINARY_TURN}")
    return 1 if broken else 2
