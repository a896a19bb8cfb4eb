"""Where a harness runs: its paths and its environment."""

from dataclasses import replace

from ...model.scenario import Act, Plant, Scenario
from ...model.variation import Variation
from .changes import answering, in_acts, in_order, with_env


def _in_paths(name: str, what: str, characters: str) -> Variation:
    def change(scenario: Scenario) -> Scenario:
        return replace(scenario, layout=replace(scenario.layout, suffix=scenario.layout.suffix + characters))

    return Variation(f"path-with-{name}", f"The names of the workspace and the home have {what}.", change)


def _through_a_link(act: Act) -> Act:
    link = Plant("${STAGE}/linked", link=act.workspace)
    return replace(act, workspace=link.path, plants=(*act.plants, link))


#: Together they stay short, since the path of a socket in the home holds only about 100 bytes.
PATHS = (
    _in_paths("space", "a space", " 2"),
    _in_paths("quote", "an apostrophe", "'s"),
    _in_paths("punctuation", "characters that mean something in a shell, a pattern or a URL", "(&[$x]#%,=."),
    _in_paths("unicode", "an accent and an emoji", "é🚢"),
)
#: Not in the home's name too, where tools that launch a harness could trip over it. It goes with no planted
#: config that names the workspace, since plants escape nothing.
WORKSPACE_WITH_ESCAPES = Variation(
    "path-with-escapes",
    "The name of the workspace has double quotes and a backslash.",
    lambda scenario: replace(scenario, layout=replace(scenario.layout, workspace='web"2"\\ui')),
)
CODEX_HOME_ELSEWHERE = Variation(
    "codex-home-elsewhere",
    "`CODEX_HOME` is not `~/.codex`.",
    lambda scenario: replace(scenario, layout=replace(scenario.layout, codex_home=".codex2")),
)
LINKED_WORKSPACE = Variation(
    "workspace-is-a-symlink",
    "The workspace is reached through a symlink.",
    in_acts(_through_a_link),
)
ASCII_LOCALE = Variation(
    "ascii-locale",
    "The locale is `C`, as in a bare container, and the answer is not all ASCII.",
    in_order(with_env({"LANG": "C", "LC_ALL": "C"}), answering("{answer} Voilà, 十一 🚢")),
)
ENVIRONMENT = (
    Variation(
        "no-login-variables",
        "`USER`, `LOGNAME` and `SHELL` are unset, as in a container.",
        with_env(dict.fromkeys(("USER", "LOGNAME", "SHELL"))),
    ),
    Variation(
        "odd-variables",
        "One variable is empty, and one has quotes, an equals sign and a newline in it.",
        with_env({"RELEASE_TAG": "", "RELEASE_NOTE": 'it\'s "a=b"\nand $more'}),
    ),
)
