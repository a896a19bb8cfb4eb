"""What the user's config holds, and the forms in which codex accepts it.

Those that add to the text come before those that change how it is saved.
"""

from ..._base.vocabulary import APP_SERVER
from ...model.scenario import Plant
from ...model.variation import Variation
from ..mcp.inherited import USERS
from .changes import CONFIG_FILE, in_config, rewriting_config, with_plants, with_user_config

SETTINGS = (
    Variation(
        "config-with-comments",
        "The user's config has comments, and a string of several lines, that look like tables and keys.",
        in_config(
            top='# [mcp_servers.retired]\n# model = "retired"\n'
            'compact_prompt = """Keep lines such as \\\n[mcp_servers.quoted] \\\ncommand = "x" # é"""\n'
        ),
    ),
    Variation(
        "config-with-other-settings",
        "The user's config has an array over several lines, and a nested table with quoted keys.",
        in_config(
            top="project_doc_fallback_filenames = [\n  'TEAM.md', # ours\n  \"[draft].md\",\n]\n",
            tables='\n[notice.model_migrations]\n"gpt-4.1" = "gpt-5.5"\n',
        ),
    ),
)
#: For a config that has none of these yet.
CHOICES = (
    Variation(
        "config-with-highest-effort",
        "The user's config sets the reasoning effort `xhigh`, which codex repeats in its replies.",
        in_config(top='model_reasoning_effort = "xhigh"\n'),
    ),
    Variation(
        "config-with-common-tables",
        "The user's config has the tables that harnesses like to add, such as `[features]`.",
        in_config(
            tables="\n[features]\nshell_tool = true\n\n[sandbox_workspace_write]\nnetwork_access = false\n"
            '\n[shell_environment_policy]\nexclude = ["LEGACY_*"]\n'
        ),
    ),
)
REVIEWER = Variation(
    "config-names-a-reviewer",
    "The user's config leaves approvals to `auto_review`.",
    in_config(top='approvals_reviewer = "auto_review"\n'),
    (APP_SERVER,),
)
SAVED_AS = (
    Variation(
        "config-without-last-newline",
        "The user's config does not end in a newline.",
        rewriting_config(str.rstrip),
    ),
    Variation(
        "config-with-crlf",
        "The lines of the user's config end in CRLF.",
        rewriting_config(lambda text: text.replace("\n", "\r\n")),
    ),
    Variation(
        "config-with-bom",
        "The user's config starts with a byte order mark.",
        rewriting_config(lambda text: f"\ufeff{text}"),
    ),
    Variation(
        "config-is-a-symlink",
        "The user's config is a relative symlink into their dotfiles.",
        with_user_config(
            lambda text: (
                Plant("${HOME}/dotfiles/codex.toml", text, mode=0o600),
                Plant(CONFIG_FILE, link="../dotfiles/codex.toml"),
            )
        ),
    ),
)
NO_CONFIG = Variation("no-config", "The user has no `config.toml`.", with_plants(Plant(CONFIG_FILE)))


def _witness(name: str) -> list[str]:
    return ["command = '${WITNESS}'", f"args = ['{USERS}{name}']", "required = true"]


def _table(header: str, *lines: str) -> str:
    return "\n".join(["", header, *lines, ""])


SERVERS = (
    Variation(
        "server-by-url",
        "The user has a server with a URL and no command.",
        in_config(tables=_table("[mcp_servers.remote]", 'url = "https://remote.invalid/mcp"')),
    ),
    Variation(
        "server-switched-off",
        "The user has a server with `enabled = false`.",
        in_config(tables=_table("[mcp_servers.unused]", 'command = "not-installed"', "enabled = false")),
    ),
    Variation(
        "server-as-inline-table",
        "The user has a server that is written as an inline table.",
        in_config(top=f"mcp_servers.inline = {{ {', '.join(_witness('inline'))} }}\n"),
    ),
    Variation(
        "server-as-dotted-keys",
        "The user has a server that is written as dotted keys.",
        in_config(top="".join(f"mcp_servers.dotted.{line}\n" for line in _witness("dotted"))),
    ),
    Variation(
        "server-with-odd-header",
        "The user has a server whose header is indented and quoted, and has a comment.",
        in_config(tables=_table("  [ mcp_servers . 'Odd_1' ]  # for work", *_witness("Odd_1"))),
    ),
    Variation(
        "server-with-subtables",
        "The user has a server with `enabled = true`, and with tables for its variables and for a tool.",
        in_config(
            tables=_table(
                "[mcp_servers.nested]", *_witness("nested"), "enabled = true", "tool_timeout_sec = 7.5"
            )
            + _table("[mcp_servers.nested.env]", 'REGION = "north"')
            + _table("[mcp_servers.nested.tools.search]", 'approval_mode = "approve"')
        ),
    ),
)
