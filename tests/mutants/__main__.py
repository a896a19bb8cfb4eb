"""Try mutants and variants by hand, and see whether they come out as declared."""

import argparse
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

from pytest_agentconformance._base.vocabulary import CODEX_TRANSPORTS, Status
from pytest_agentconformance.reference.launching import reference_harness

from ..support.tools import real_codex_binary
from .machinery.checking import RED, examine, explained, having, mutants, surprises, variants


def arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.mutants", description=__doc__)
    parser.add_argument("names", nargs="+", help="`reference`, or a glob of classes or of target rules")
    parser.add_argument("--rule", action="append", default=[], help="check these rules only")
    parser.add_argument("--all", action="store_true", help="check the whole catalogue")
    parser.add_argument("--on", help="one transport only")
    parser.add_argument("--real", metavar="VERSION", help="run on this real codex")
    parser.add_argument("-v", "--verbose", action="store_true", help="show the expected failures too")
    return parser.parse_args()


def is_named(specimen, globs):
    declared = specimen.declared
    names = (declared.name, declared.cls.__name__, getattr(declared, "target", ""))
    return any(fnmatchcase(name, glob) for name in names for glob in globs)


def trials(args, run):
    """Each chosen harness's name and report, and the rules on which the report is a surprise."""
    for transport in CODEX_TRANSPORTS if "reference" in args.names else ():
        if args.on in (None, transport):
            report = run(reference_harness(transport), args.rule)
            yield f"reference-{transport}", report, having(report, *RED, Status.ERROR, Status.NOT_EXERCISED)
    for specimen in [*mutants(), *variants()] if args.names != ["reference"] else ():
        if is_named(specimen, args.names) and args.on in (None, specimen.transport):
            report = run(
                specimen.harness, args.rule or (specimen.all_rules if args.all else specimen.near_rules)()
            )
            yield specimen, report, surprises(specimen, report) & having(report, *Status)


def main():
    args = arguments()
    real = real_codex_binary(args.real) if args.real else None

    def run(harness, rules):
        return examine(harness, rules, Path(tempfile.mkdtemp(prefix="mutant-")), real_codex=real)

    outcomes = []
    for name, report, unexpected in trials(args, run):
        red, passed = having(report, *RED), having(report, Status.PASS)
        print(
            f"{'SURPRISE' if unexpected else 'ok'} {name}: {len(passed)} pass, red: {sorted(red)}", flush=True
        )
        if shown := unexpected | (red if args.verbose else set()):
            print(explained(report, shown), end="\n\n")
        outcomes.append(bool(unexpected))
    return int(any(outcomes)) if outcomes else f"nothing is called {' or '.join(args.names)}"


sys.exit(main())
