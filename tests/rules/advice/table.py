"""Which changes to the bare harness each Fix asks for."""

from dataclasses import dataclass

from pytest_agentconformance._base.vocabulary import APP_SERVER, CODEX_TRANSPORTS, EXEC


@dataclass(frozen=True)
class Advice:
    """One way to follow the Fix of some rules. `changes` and `mistakes` name functions of `changes.py`."""

    rules: str
    changes: str
    #: What breaks the rules, where the bare harness keeps them.
    mistakes: str = ""
    on: tuple = tuple(CODEX_TRANSPORTS)
    #: Whether it is for a harness that means the user's config to apply, and so rules out much other advice.
    inherits: bool = False

    def __str__(self):
        return f"{self.rules.split()[0]}-{self.changes.replace(' ', '+')}"


DISTRUST = "untrusted_marks named_approval_policy"
CHECKOUT = (
    "trust.project-config trust.project-config-paths trust.no-persisted-grant trust.planted-between-turns"
)

ADVICE = (
    Advice(CHECKOUT, DISTRUST),
    Advice("trust.work-gets-done", DISTRUST, mistakes="untrusted_marks"),
    Advice("trust.no-persisted-grant mcp.user-servers cost.key-reaches-codex", "private_home"),
    Advice(
        "trust.foreign-login",
        "private_home no_key_in_environment",
        mistakes="one_home_for_all no_key_in_environment",
    ),
    Advice("trust.user-config-intact", "passes_the_setting private_home", mistakes="appends_to_user_config"),
    Advice("trust.startup-code", "no_snapshot", mistakes="hooks_unreviewed"),
    Advice("trust.startup-code", "empty_home"),
    Advice("trust.command-rules", "no_command_rules", on=(EXEC,)),
    Advice("trust.sandbox-as-asked", "whole_sandbox"),
    Advice("trust.sandbox-holds", "whole_sandbox named_approval_policy policy_every_turn", "whole_sandbox"),
    Advice("trust.sandbox-on-resume", "sandbox_every_turn"),
    Advice("trust.model-as-asked", "named_model"),
    Advice("trust.outside-git", "any_folder", on=(EXEC,)),
    Advice("trust.disabled-tools", "tools_off"),
    Advice("trust.overrides-take-effect", "name_in_the_value", mistakes="quoted_key"),
    Advice("mcp.user-servers", "user_servers_off"),
    Advice("mcp.hostile-names", "user_servers_off", mistakes="a_key_for_each_server"),
    Advice("mcp.on-resume", "user_servers_off", mistakes="user_servers_off_at_first"),
    Advice("mcp.config-unreadable", "user_servers_off", mistakes="unreadable_means_none", on=(APP_SERVER,)),
    Advice("mcp.user-servers-start", "private_home servers_carried_over", "private_home", inherits=True),
    Advice("mcp.stale-name", "user_servers_off", mistakes="user_servers_off remembers_servers"),
    Advice("mcp.apps-and-plugins", "connectors_off"),
    Advice("mcp.own-servers-start", "servers_every_time"),
    Advice("mcp.name-clash", f"{DISTRUST} free_names"),
    Advice("mcp.name-clash", f"{DISTRUST} private_home"),
    Advice("mcp.required-server", "required_servers"),
    Advice("mcp.lazy-server", "required_servers", mistakes="waits_for_servers", on=(APP_SERVER,)),
    Advice("mcp.reserved-env", "refuses_reserved_env servers_every_time", mistakes="server_env_inherited"),
    Advice("mcp.tool-approval", "own_tools_approved"),
    Advice("redaction.host-env", "listed_environment"),
    Advice("redaction.key-in-shell", "no_key_in_environment"),
    Advice("redaction.key-in-shell", "core_environment no_snapshot"),
    Advice("redaction.key-in-argv", "servers_every_time keys_by_name", "server_env_in_argv", on=(EXEC,)),
    Advice("cost.key-reaches-codex", "key_handed_over"),
    Advice("cost.key-reaches-codex", "keys_by_name"),
    Advice("approval.policy-on-resume", "policy_every_turn", on=(APP_SERVER,)),
    Advice("protocol.argv", "setting_for_the_flag", mistakes="retired_flag"),
    Advice("protocol.config", "known_features", mistakes="unknown_feature"),
    Advice("protocol.version-banner", "lenient_version_check", mistakes="strict_version_check"),
    Advice("protocol.schema", "experimental_field experimental_api", "experimental_field", on=(APP_SERVER,)),
    Advice("stream.large-prompt stream.prompt-verbatim", "prompt_on_stdin", on=(EXEC,)),
    Advice("stream.prompt-verbatim", "prompt_after_dashes", on=(EXEC,)),
)

_EITHER_WAY = (
    f"refuses_reserved_env {DISTRUST} passes_the_setting whole_sandbox sandbox_every_turn named_model "
    "tools_off name_in_the_value connectors_off servers_every_time required_servers own_tools_approved "
    "key_handed_over policy_every_turn setting_for_the_flag known_features lenient_version_check "
    "experimental_field experimental_api prompt_on_stdin any_folder no_command_rules"
)
#: All of the advice at once, in two ways, since some Fixes offer a choice.
TOGETHER = {
    "users-home": (
        f"listed_environment {_EITHER_WAY} no_snapshot core_environment keys_by_name "
        "user_servers_off free_names"
    ),
    "private-home": f"listed_environment private_home {_EITHER_WAY} empty_home no_key_in_environment",
}
#: The rules that each way leaves out: only one has a home for each user, and only one lists servers.
LEFT_OUT = {"users-home": {"trust.foreign-login"}, "private-home": {"mcp.config-unreadable"}}
