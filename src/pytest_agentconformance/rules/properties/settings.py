"""Property rules about what codex loads: generated checkouts, and generated server names."""

from ..._base.vocabulary import INTERACTIVE, SDK, UNATTENDED
from ...model.evidence import Evidence
from ...model.rule import rule
from .._shared.generated.search import Search
from ..mcp.inherited import expect_user_servers_kept_out
from ..trust.projects import expect_no_project_layer
from . import restated


@rule(
    "trust.property",
    must=[UNATTENDED],
    should=[INTERACTIVE, SDK],
    builds_on=["trust.project-config", "trust.project-config-paths"],
    search=Search("trust.property", "_configs:layouts"),
    policy=["checkout"],
)
def no_layout_takes_effect(run: Evidence) -> None:
    """No config in a checkout takes effect, however the checkout is laid out.

    Generated workspaces lie four levels down, under names with spaces, quotes, dots and other scripts,
    perhaps behind a symlink. Any level may ship a config, and any may be trusted by the user.

    Fix: mark the workspace's real path and every one of its ancestors untrusted, as for trust.project-config,
    and write the paths with a TOML or JSON encoder instead of by hand.
    """
    with restated("a checkout's config was not kept out"):
        expect_no_project_layer(run)


@rule(
    "mcp.property",
    must=[UNATTENDED],
    builds_on=["mcp.user-servers", "mcp.hostile-names"],
    search=Search("mcp.property", "_configs:servers"),
    policy=["user_config"],
)
def no_name_starts(run: Evidence) -> None:
    """None of the user's servers starts, whatever they are called and however many there are.

    Generated configs have up to six servers, with capitals, digits, dots and the words of TOML and JavaScript
    in their names.

    Fix: pass each name back to codex exactly as it was listed, as a quoted key of one nested table.
    """
    with restated("the user's servers were not kept out"):
        expect_user_servers_kept_out(run)
