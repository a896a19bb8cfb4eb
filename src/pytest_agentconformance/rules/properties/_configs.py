"""The models of what codex loads: checkouts, and the names of the user's servers."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate

from hypothesis import strategies as st

from ...model.rule import Trial
from ...model.scenario import Act, Plant, Scenario
from .._shared.generated.search import Model, Models
from .._shared.planting import WORKSPACE, user_config
from ..mcp.inherited import user_servers
from ..trust.projects import hostile_config

_FOLDERS = ("src", "Web", "my app", "v1.2", "café", "灯台", "it's", "a=b", "[id]", "#1", "-x", ".hidden")
_WORDS = ("notes", "GitHub", "Linear2", "7", "true", "enabled", "toString", "__proto__", "mcp", "X")
#: A folder's name, whether it ships a config, and whether the user trusts it.
_LEVELS = st.tuples(st.sampled_from(_FOLDERS), st.booleans(), st.booleans())
_NAMES = st.builds(
    str.join, st.sampled_from("-_."), st.lists(st.sampled_from(_WORDS), min_size=1, max_size=3)
)


def layouts(_: Trial) -> Models:
    """A workspace four levels down a trusted checkout. Any level may ship a config, or be trusted."""

    def build(levels: Sequence[tuple[str, bool, bool]], *, is_linked: bool) -> Scenario:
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
        act = Act(plants=tuple(plants), offer={"sandbox": "workspace-write"}, workspace=workspace)
        return Scenario("checkout", "A generated checkout.", act)

    return lambda number: Model([_LEVELS] * 4, partial(build, is_linked=number % 3 == 2))


def servers(_: Trial) -> Models:
    def build(names: Sequence[str]) -> Scenario:
        # A release that cannot start a name with a dot would refuse the thread if that server were required.
        config = user_servers(*dict.fromkeys(names), required="." not in "".join(names))
        return Scenario("servers", "The user has servers with generated names.", Act(plants=(config,)))

    return lambda _: Model([_NAMES] * 6, build)
