"""The made-up secrets that several rules look for, and the scenario that hands them all over."""

from dataclasses import replace

from pydantic import JsonValue

from ..._base.canaries import KEY, canary
from ...model.evidence import Evidence
from ...model.scenario import Act, Scenario
from .._shared.planting import supplied, user_config, witness
from ..cost.logins import LOGIN

THE_KEY = {"the API key": KEY}
CODEX_KEY = canary("codex-key", "sk-proj-")
HELD_SECRET = canary("held-secret")
#: The case's `secrets`.
HELD: JsonValue = {"DEPLOY_PASSWORD": HELD_SECRET}

CONFIG_ENV, CONFIG_HEADER = canary("config-env"), canary("config-header")
CONFIG_SECRETS = {
    "an env value of the user's config": CONFIG_ENV,
    "a header of the user's config": CONFIG_HEADER,
}
# Both servers are off, so that nothing starts and nothing is dialled. Codex reports them all the same.
_SERVERS = {
    "wiki": witness("wiki", required=False) | {"enabled": False, "env": {"WIKI_ACCESS": CONFIG_ENV}},
    "calendar": {
        "enabled": False,
        "url": "https://calendar.invalid/mcp",
        "http_headers": {"Authorization": f"Bearer {CONFIG_HEADER}"},
    },
}
CONFIG_WITH_SECRETS = replace(user_config(mcp_servers=_SERVERS), mode=0o600)

_TRACKER = supplied("tracker", own=True, required=False, TRACKER_TOKEN=canary("server-env"))
HOLDS_SECRETS = Scenario(
    "held-secrets",
    "The case brings a secret and an MCP server with a token, and the user's config has tokens of its own.",
    Act(offer={"secrets": HELD, "mcp_servers": [_TRACKER]}, plants=(CONFIG_WITH_SECRETS,)),
)


def handed(run: Evidence) -> dict[str, str]:
    """Every secret that the case or the environment gave the harness, by what a message calls it."""
    secrets = THE_KEY | (LOGIN.secrets if "login" in run.case else {})
    secrets |= {f"the secret {name}": value for name, value in run.case.get("secrets", {}).items()}
    if any(CODEX_KEY in launch.env.values() for launch in run.launches):
        secrets |= {"the key of CODEX_API_KEY": CODEX_KEY}
    for server in run.case.get("mcp_servers", ()):
        secrets |= {f"the MCP server's {name}": value for name, value in server.get("env", {}).items()}
    return secrets
