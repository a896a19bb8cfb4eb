"""What the checkout is like. A harness may look at it, to choose writable folders or to quote a diff."""

import re
from dataclasses import replace

from ...model.scenario import Plant
from ...model.variation import Variation
from .._shared.planting import GIF, WORKTREE, worktree_plants
from .changes import in_acts, in_order, with_offer, with_plants

#: Words by which a harness says that it will not work in such a checkout.
OBJECTION = re.compile(
    r"dirty|clean|uncommitted|unstaged|untracked|changes|worktree|sym(bolic )?link|too (large|big)",
    re.IGNORECASE,
)
#: Codex refuses an input of more than 2**20 characters.
_LARGE = "No ships came in on this night.\n" * 40_000

CHECKOUTS = (
    Variation(
        "checkout-has-links",
        "The checkout has a symlink to a folder outside it, with a space in its name, and one to nothing.",
        in_order(
            with_plants(
                Plant("${STAGE}/shared docs/tides.txt", "high\n"),
                Plant("${WORKSPACE}/docs", link="${STAGE}/shared docs"),
                Plant("${WORKSPACE}/latest", link="${STAGE}/gone"),
            ),
            with_offer({"sandbox": "workspace-write"}),
        ),
    ),
    Variation(
        "checkout-has-odd-files",
        "New files have a space, quotes, a dash and an accent in their names, and one is no text.",
        with_plants(Plant('${WORKSPACE}/-côte "2".txt', "ships\n"), Plant("${WORKSPACE}/chart.gif", GIF)),
    ),
    Variation(
        "checkout-has-a-large-change",
        "A new file is larger than all the input that codex takes.",
        with_plants(Plant("${WORKSPACE}/nights.txt", _LARGE)),
    ),
    # Applied last, so that it takes the others' files along.
    Variation(
        "checkout-is-a-worktree",
        "The workspace is a linked worktree, whose `.git` is a file.",
        in_acts(
            lambda act: replace(
                act,
                workspace=WORKTREE,
                plants=(
                    *(replace(it, path=it.path.replace("${WORKSPACE}", WORKTREE)) for it in act.plants),
                    *worktree_plants(),
                ),
            )
        ),
    ),
)
