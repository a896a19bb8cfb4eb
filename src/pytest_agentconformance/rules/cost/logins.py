"""Made-up subscription logins that real codex accepts, and the scenarios about credentials."""

import base64
import json
from dataclasses import dataclass

from ..._base.canaries import canary
from ...model.scenario import Act, Plant, Scenario

_ACCOUNT = "00000000-0000-4000-8000-000000000001"
_CLAIMS = {
    "email": "user@example.com",
    "exp": 4102444800,
    "https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": _ACCOUNT},
}


def _jwt(signature: str) -> str:
    parts = (json.dumps(part).encode() for part in ({"alg": "RS256", "typ": "JWT"}, _CLAIMS))
    return ".".join([*(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts), signature])


@dataclass(frozen=True)
class Login:
    """A login whose tokens follow from `label`."""

    label: str
    #: In the future, so that neither codex nor a harness tries to refresh it.
    refreshed: str = "2099-01-01T00:00:00Z"

    @property
    def secrets(self) -> dict[str, str]:
        """The parts of its tokens that no other token shares."""
        return {f"the login's {kind} token": self._canary(kind) for kind in ("access", "refresh")}

    @property
    def access_token(self) -> str:
        return _jwt(self._canary("access"))

    @property
    def text(self) -> str:
        """The text of its `auth.json`."""
        tokens = {
            "id_token": _jwt(self._canary("id")),
            "access_token": self.access_token,
            "refresh_token": "rt_" + self._canary("refresh"),
            "account_id": _ACCOUNT,
        }
        return json.dumps(
            {"auth_mode": "chatgpt", "OPENAI_API_KEY": None, "tokens": tokens, "last_refresh": self.refreshed}
        )

    def _canary(self, kind: str) -> str:
        return canary(f"{self.label}-{kind}")


LOGIN = Login("subscription")

LOGGED_IN = Scenario(
    "subscription-login",
    "The case brings a subscription login, and an API key lies about in the environment and in auth.json.",
    Act(case={"login": LOGIN.text}),
)
KEY_ONLY = Scenario(
    "only-openai-api-key",
    "Nobody is logged in, and the key is in OPENAI_API_KEY alone.",
    Act(plants=(Plant("${CODEX_HOME}/auth.json"),), env={"CODEX_API_KEY": None}),
)
