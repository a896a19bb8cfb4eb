"""Node ids of rules on pytest's command line, such as `mybot::exit.success`.

pytest would look for a file named `mybot`. So these arguments are taken out before it collects, and select
among the rules afterwards. An IDE puts the item's file in place of the id's first part, or a folder
before it.
"""

from pathlib import Path

import pytest

from .._base.errors import KitError, did_you_mean
from ..model.config import load_config
from .options import config_path


def take_node_ids(config: pytest.Config) -> list[list[str]]:
    """For each such argument, the ids that it may mean."""
    try:
        kit = load_config(config_path(config), config.rootpath)
    except KitError:
        return []  # The arguments are another plugin's, or pytest says that they are wrong.
    taken = []
    for argument in list(config.args):
        first, _, rest = argument.partition("::")
        is_config = kit.source and (config.invocation_params.dir / first).resolve() == kit.source.resolve()
        names = kit.harness if is_config else kit.harness.keys() & {Path(first).name}
        if rest and names:
            config.args.remove(argument)
            taken.append([rest] if "::" in rest else [f"{name}::{rest}" for name in names])
    return taken


def chosen(items: list[pytest.Item], node_ids: list[list[str]]) -> list[pytest.Item]:
    known = {item.nodeid for item in items}
    for ids in node_ids:
        if known.isdisjoint(ids):
            raise KitError(f"not found: {ids[0]}{did_you_mean(ids[0], known)}")
    return [item for item in items if any(item.nodeid in ids for ids in node_ids)]
