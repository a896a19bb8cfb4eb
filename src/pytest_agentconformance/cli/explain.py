"""`agentconformance explain`."""

import argparse
import shutil

from ..model.config import nearest_config
from ..reports.manual import explanation
from ..suite.catalogue import load_rules, select


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", metavar="RULE", help="a rule's id, such as exit.retry-notice")


def run(args: argparse.Namespace) -> int:
    # A test's name, such as mybot::exit.success, does as well.
    rules = select(load_rules(nearest_config()), [args.rule.rpartition("::")[2]])
    width = min(shutil.get_terminal_size((110, 24)).columns, 110)
    print("\n\n\n".join(explanation(rule, width) for rule in rules))
    return 0
