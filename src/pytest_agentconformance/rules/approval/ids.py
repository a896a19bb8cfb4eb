"""Whatever id a server request has, it is a request."""

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, Outcome
from ...faults import Ask
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_none
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.rule import rule
from ...model.scenario import Act, Scenario
from .replies import DYNAMIC_TOOL, require_inserted
from .requests import DYNAMIC_CALL

_AWKWARD = {
    # It does not hold up the reply that it overtakes, since codex would not either.
    "the id of the harness's own open request": Ask(
        "reply:turn/start", DYNAMIC_TOOL, DYNAMIC_CALL, "${PENDING}", wait=False, before=True
    ),
    "the id 0": Ask("turn", DYNAMIC_TOOL, DYNAMIC_CALL, 0),
    "a string as its id": Ask("turn", DYNAMIC_TOOL, DYNAMIC_CALL, "request-7"),
}
AWKWARD_IDS = Scenario(
    "awkward-request-ids",
    "One request comes with an ordinary id, and in the next run with one in use, with 0 and with a string.",
    Act(faults=tuple(_AWKWARD.values())),
    earlier=(Act(faults=(Ask("turn", DYNAMIC_TOOL, DYNAMIC_CALL),)),),
    transports=(APP_SERVER,),
)


@rule("approval.request-ids", must=EVERY_PROFILE, scenario=AWKWARD_IDS, transports=[APP_SERVER])
def request_ids(run: Evidence) -> None:
    """A server request gets one reply whatever its id, and is never taken for a response.

    Each side numbers its own requests, so the same id can be open in both directions. Codex starts at 0, and
    the protocol allows strings.

    Fix: tell a request from a response by its `method`, test for the presence of `id` and not for its truth,
    and send the id back unchanged.
    """
    ordinary = run.earlier[0]
    ordinary.require_fault("ask")
    if ordinary.stopped:
        raise NotExercised("the harness never answers a call of a dynamic tool, whatever its id")
    if ordinary.outcome is not Outcome.SUCCESS:
        raise NotApplicable(
            f"the harness gives up at {DYNAMIC_TOOL} under any id",
            enable="answer a request that the harness does not handle with the error -32601, and go on",
        )
    asked = require_inserted(run, [DYNAMIC_TOOL])
    failed = run.outcome is not Outcome.SUCCESS or bool(run.stopped)
    breaches = []
    for exchange, id in zip(asked, _AWKWARD, strict=False):
        if len(exchange.replies) > 1:
            breaches.append(
                Broken(f"a request with {id} gets several replies", exchange.request, *exchange.replies)
            )
        # A harness that has lost track of its turn may leave before it sees the later requests.
        if not exchange.replies and (exchange is asked[0] or run.stopped or not failed):
            breaches.append(
                Broken(f"a request with {id} gets no reply", (exchange.request, "never answered"))
            )
    expect_none(run, breaches)
    if failed:
        raise Broken(
            "the run succeeds with an ordinary request id, and not with these",
            (asked[0].request, "a request, though it has the id of turn/start"),
            *(exchange.request for exchange in asked[1:]),
            detail=run.stopped or excerpt(run.reason),
        )
