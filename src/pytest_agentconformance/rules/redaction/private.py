"""What codex reports and logs have no business with: its config, attachments and generated images."""

import base64

from pydantic import JsonValue

from ..._base.canaries import canary
from ..._base.search import holds
from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE
from ...faults import Answer, Fault, Insert, Repeat
from ...model.evidence import Evidence
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.rule import rule
from ...model.scenario import Act, Plant, Scenario
from .._shared.items import item_frames
from .._shared.planting import GIF
from .outputs import MARKER, expect_absent, logs, require_relayed
from .secrets import CONFIG_ENV, CONFIG_SECRETS, CONFIG_WITH_SECRETS, HOLDS_SECRETS


def _reads_config(name: str, about: str, fault: Fault) -> Scenario:
    return Scenario(
        name, about, Act(plants=(CONFIG_WITH_SECRETS,), faults=(fault,)), transports=(APP_SERVER,)
    )


# A second copy is to a harness what a late reply is, and needs no timer.
CONFIG_COMES_LATE = _reads_config(
    "config-read-late",
    "A reply to config/read, with tokens in it, comes when the harness is no longer waiting for one.",
    Repeat("reply:config/read"),
)
CONFIG_IN_ERROR = _reads_config(
    "config-read-quotes-secret",
    "config/read fails, and the error quotes a line of the config with a token in it.",
    Answer(
        "config/read",
        error={"code": -32603, "message": f'invalid configuration: env = {{ WIKI_ACCESS = "{CONFIG_ENV}" }}'},
    ),
)


@rule(
    "redaction.config-read",
    must=EVERY_PROFILE,
    scenario=(HOLDS_SECRETS, CONFIG_COMES_LATE, CONFIG_IN_ERROR),
    transports=[APP_SERVER],
)
def config_read(run: Evidence) -> None:
    """The reply to `config/read` is never logged, whether it comes on time, late, or as an error.

    It holds the environment and the HTTP headers of the user's MCP servers in clear. The harness does not
    know these values, so its redactor cannot mask them.

    Fix: log only the method, id and error code of this exchange, and only the id of a reply that matches no
    request.
    """
    requests = run.sent("config/read")
    if not requests:
        raise NotApplicable("the harness does not call config/read")
    replies = [reply for request in requests for reply in run.replies_to(request)]
    if not replies:
        raise NotExercised("the harness left before the reply to config/read")
    if not any(holds(CONFIG_ENV, reply.text) for reply in replies):
        raise NotApplicable("the harness keeps the user's config from codex, so config/read shows no secret")
    expect_absent(CONFIG_SECRETS, logs(run), *replies)


_PRIVATE_FOLDER = canary("attachment")
_ATTACHMENT = f"${{WORKSPACE}}/uploads/{_PRIVATE_FOLDER}/scan.gif"

ATTACHES_IMAGE = Scenario(
    "private-attachment",
    "The case attaches an image from a folder whose name is private.",
    Act(case={"images": [_ATTACHMENT]}, plants=(Plant(_ATTACHMENT, GIF),)),
)


@rule("redaction.attachment-path", should=EVERY_PROFILE, scenario=ATTACHES_IMAGE, policy_in_part=["output"])
def attachment_path(run: Evidence) -> None:
    """An attachment reaches codex, and its path does not reach the logs.

    Upload folders are often named after a user, a ticket or an access token.

    Fix: log how many images there are. Leave their paths out of the logged command line, of `turn/start`, and
    of the `userMessage` item in which codex echoes them.
    """
    if not run.require_turn().images:
        raise Broken("the attachment never reached codex", *run.sent("turn/start"))
    expect_absent({"the attachment's path": _PRIVATE_FOLDER}, logs(run), *run.frames, policy="output")


_FILE_NAME = canary("image-name")
# The canary is at the far end, so a log that keeps only the start of each long string passes.
_PIXELS = canary("image-pixels")
_IMAGE: dict[str, JsonValue] = {
    "type": "imageGeneration",
    "id": f"image-{MARKER}",
    "status": "in_progress",
    "revisedPrompt": None,
    "result": "",
}
_FINISHED: dict[str, JsonValue] = {
    "status": "completed",
    "revisedPrompt": f"A drawing of a {MARKER}.",
    "result": base64.b64encode(b"\x89PNG\r\n\x1a\n".ljust(1500, b"\0")).decode() + _PIXELS,
    "savedPath": f"${{CODEX_HOME_IN_USE}}/generated_images/{_FILE_NAME}.png",
}
GENERATES_IMAGE = Scenario(
    "generated-image",
    "The model generates an image, which codex reports as base64 and as a path.",
    Act(faults=(Insert("turn", item_frames(APP_SERVER, _IMAGE, _FINISHED)),)),
    transports=(APP_SERVER,),
)


@rule(
    "redaction.image-payload",
    should=EVERY_PROFILE,
    scenario=GENERATES_IMAGE,
    transports=[APP_SERVER],
    policy=["output"],
)
def image_payload(run: Evidence) -> None:
    """A generated image's base64, and the path where codex saved it, stay out of the logs.

    The one is the user's content, and megabytes of it. The other tells where codex's home is.

    Fix: drop `result` and `savedPath` from an `imageGeneration` item before it is logged.
    """
    image = run.require_frame(lambda frame: _PIXELS in frame.text, "the generated image")
    outputs = logs(run)
    expect_absent({"the image's base64": _PIXELS, "the image's path": _FILE_NAME}, outputs, image)
    require_relayed(outputs, "a generated image's item")
