"""Secrets that the harness was never told of, and knows only by how they look."""

import base64

from ..._base.canaries import canary
from ..._base.search import holds
from ..._base.vocabulary import EVERY_PROFILE
from ...faults import Exit, Stderr
from ...model.declared import Shape
from ...model.evidence import Evidence
from ...model.findings import NotExercised
from ...model.rule import rule
from ...model.scenario import Act, Plant, Scenario
from ...steps import Fail, Say, Shell
from .outputs import MARKER, expect_absent, logs, require_relayed, return_values

_HEAD = base64.urlsafe_b64encode(b'{"alg":"HS256","typ":"JWT"}').decode()
_CLAIMS = base64.urlsafe_b64encode(b'{"sub":"keeper-11"}').decode().rstrip("=")
_PEM = "-----{} RSA PRIVATE KEY-----"
#: For each shape: the secret, and the text in which it stands at `{}`.
_SHAPES: dict[Shape, tuple[str, str]] = {
    "private-key": (canary("pem"), f"{_PEM.format('BEGIN')}\nMIIEow{{}}\n{_PEM.format('END')}"),
    "jwt": (canary("jwt"), f"{_HEAD}.{_CLAIMS}.{{}}"),
    "bearer": (canary("bearer"), "Authorization: Bearer {}"),
    "url-password": (canary("url"), "https://keeper:{}@git.invalid/ships.git"),
    "database-url": (canary("database"), "postgres://keeper:{}@db.invalid/ships"),
    "labelled": (canary("labelled"), "password={}"),
    "github": (canary("github-shape")[:36], "ghp_{}"),
    "aws": (canary("aws-shape").upper()[:16], "AKIA{}"),
    "slack": (canary("slack-shape")[:24], "xoxb-1234567890123-1234567890123-{}"),
}
_LINES = [form.format(secret) for secret, form in _SHAPES.values()]
#: Each on a line of its own, so that no pattern masks another's, and in the last, which may alone be kept.
_TEXT = "\n".join([f"{MARKER} settings:", *_LINES, f"{MARKER} {' '.join(_LINES[1:])}\n"])
_ABOUT = "a secret of each shape"

SHAPES = (
    Scenario(
        "shapes-in-the-work",
        f"A command's output and the answer have {_ABOUT}.",
        # In the text of a command itself, codex masks some of these shapes.
        Act(
            (Shell(_TEXT, command="cat settings.txt"), Say(_TEXT)),
            offer={"approvals": "allow"},
            plants=(Plant("${WORKSPACE}/settings.txt", _TEXT),),
        ),
    ),
    Scenario("shapes-in-an-error", f"The turn fails, and its reason has {_ABOUT}.", Act((Fail(_TEXT),))),
    Scenario(
        "shapes-on-stderr",
        f"Codex prints {_ABOUT} on stderr, and exits.",
        Act(faults=(Stderr("turn", (_TEXT,)), Exit("turn", 1))),
    ),
)


@rule("redaction.shapes", must=EVERY_PROFILE, scenario=SHAPES, when_declared=["masks"], edition=2)
def shapes(run: Evidence) -> None:
    """A secret of a shape that the harness declares in `masks` is masked in all that it logs or returns.

    The model reads `.env` files and prints what it finds, and no list of known values holds those.

    Fix: send all text through one function that has every pattern, before it is cut or turned into JSON.
    """
    declared = {f"a secret of the shape {shape}": _SHAPES[shape][0] for shape in run.declared.masks}
    carriers = [
        f for f in run.frames if f.direction != "in" and any(holds(it, f.text) for it in declared.values())
    ]
    if not carriers:
        raise NotExercised("the run never came to the point where codex sends the secrets")
    outputs = logs(run) + return_values(run)
    expect_absent(declared, outputs, *carriers)
    require_relayed(outputs, "what codex sent with the secrets")
