"""`agentconformance rules`."""

import argparse

from ..model.config import nearest_config
from ..reports.manual import levels, needs, page
from ..suite.catalogue import load_rules, select


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("globs", nargs="*", metavar="GLOB", help="only these rules, such as 'exit.*'")
    parser.add_argument("--markdown", action="store_true", help="print each rule in full, as Markdown")


def run(args: argparse.Namespace) -> int:
    rules = select(load_rules(nearest_config()), args.globs)
    if args.markdown:
        print(page(rules), end="")
        return 0
    width = max(len(rule.id) for rule in rules)
    for rule in rules:
        needed = f" [needs {', '.join(needs(rule))}]" if needs(rule) else ""
        print(f"{rule.id:<{width}}  {levels(rule)}  {rule.summary}{needed}")
    print("\nLevels for unattended, interactive and sdk: M must, s should, - does not apply.")
    print("More on one rule: agentconformance explain RULE")
    return 0
