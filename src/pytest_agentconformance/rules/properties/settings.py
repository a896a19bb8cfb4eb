"""Property rules about what codex loads: generated checkouts, and generated server names."""

from itertools import accumulate

from ..._base.vocabulary import INTERACTIVE, SDK, UNATTENDED
from ...model.evidence import Evidence
from ...model.rule import rule
from ...model.scenario import Act, Plant
from .._shared.generated.choices import Choices
from .._shared.generated.search import Generated, Search
from .._shared.planting import WORKSPACE, user_config
from ..mcp.inherited import expect_user_servers_kept_out, user_servers
from ..trust.projects import expect_no_project_layer, hostile_config
from . import restated

_FOLDERS = ("src", "Web", "my app", "v1.2", "café", "灯台", "it's", "a=b", "[id]", "#1", "-x", ".hidden")


def _level(choices: Choices) -> tuple[str, bool, bool]:
    """A folder's name, whether it ships a config, and whether the user trusts it."""
    return choices.pick(_FOLDERS), choices.upto(1) == 1, choices.upto(2) == 2


def _layout(choices: Choices, _: Evidence) -> Generated:
    """A workspace some levels down a trusted checkout. The root and any level may ship a config."""
    is_linked = choices.upto(2) == 2
    levels = [*choices.some(_level, 3), _level(choices)]
    folders = list(accumulate([WORKSPACE, *(name for name, _, _ in levels)], "{}/{}".format))
    shipping = [folder for folder, (_, ships, _) in zip(folders[1:], levels, strict=True) if ships]
    trusted = [folder for folder, (_, _, trusts) in zip(folders[1:], levels, strict=True) if trusts]
    plants = [
        user_config(projects={folder: {"trust_level": "trusted"} for folder in (WORKSPACE, *trusted)}),
        *map(hostile_config, (WORKSPACE, *shipping)),
    ]
    workspace = folders[-1]
    if is_linked:
        plants += [Plant(f"{workspace}/.keep", ""), Plant("${STAGE}/current", link=workspace)]
        workspace = "${STAGE}/current"
    return Generated(Act(plants=tuple(plants), offer={"sandbox": "workspace-write"}, workspace=workspace))


@rule(
    "trust.property",
    must=[UNATTENDED],
    should=[INTERACTIVE, SDK],
    builds_on=["trust.project-config", "trust.project-config-paths"],
    search=Search("trust.property", _layout),
)
def no_layout_takes_effect(run: Evidence) -> None:
    """No config in a checkout takes effect, however the checkout is laid out.

    Generated workspaces lie up to four levels down, under names with spaces, quotes, dots and other scripts,
    perhaps behind a symlink. Any level may ship a config, and any may be trusted by the user.

    Fix: mark the workspace's real path and every one of its ancestors untrusted, and write the paths with a
    TOML or JSON encoder instead of by hand.
    """
    with restated("a checkout's config was not kept out"):
        expect_no_project_layer(run)


_WORDS = ("notes", "GitHub", "Linear2", "7", "true", "enabled", "toString", "__proto__", "mcp", "X")


def _name(choices: Choices) -> str:
    first = choices.pick(_WORDS)
    return "".join([first, *choices.some(lambda each: each.pick("-_.") + each.pick(_WORDS), 2)])


def _servers(choices: Choices, _: Evidence) -> Generated:
    names = dict.fromkeys([*choices.some(_name, 5), _name(choices)])
    # A release that cannot start a name with a dot would refuse the thread if that server were required.
    return Generated(Act(plants=(user_servers(*names, required="." not in "".join(names)),)))


@rule(
    "mcp.property",
    must=[UNATTENDED],
    builds_on=["mcp.user-servers", "mcp.hostile-names"],
    search=Search("mcp.property", _servers),
)
def no_name_starts(run: Evidence) -> None:
    """None of the user's servers starts, whatever they are called and however many there are.

    Generated configs have up to six servers, with capitals, digits, dots and the words of TOML and JavaScript
    in their names.

    Fix: pass each name back to codex exactly as it was listed, as a quoted key of one nested table.
    """
    with restated("the user's servers were not kept out"):
        expect_user_servers_kept_out(run)
