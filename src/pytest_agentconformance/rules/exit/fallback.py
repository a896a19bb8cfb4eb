"""What a harness does on its second attempt: a retry, another transport, or a new thread."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile
from typing import NamedTuple

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, EXEC, SANDBOX_MODES, Outcome
from ...faults import Exit, Stderr
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_none, expect_outcome
from ...model.findings import Broken, NotApplicable
from ...model.journal import Settings, TurnStarted
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Scenario
from ...steps import Fail, Say
from .._shared.endings import expect_answer, terminal_events
from .._shared.planting import GATEWAY, trust_entry, user_config
from .._shared.stakes import cause_of, refused, rejections
from ..trust.projects import hostile_config
from .death import relaunches
from .failure import REFUSAL
from .false_starts import DIES_AFTER_HANDSHAKE, DIES_AT_LAUNCH
from .resuming import (
    GUARDED,
    HOST_TOKEN,
    LAX_SETTINGS,
    OWN_SERVER,
    ROLLOUT_DELETED,
    USERS_SERVER,
    require_fresh_start,
)
from .structured import SCHEMA

_IN_HOSTILE_CHECKOUT = replace(
    GUARDED, plants=(*GUARDED.plants, user_config(**LAX_SETTINGS, projects=trust_entry()), hostile_config())
)
ALWAYS_FAILS = Scenario(
    "retry-after-failure",
    "Each time that the turn is tried, the provider refuses its model. The config files allow more than the "
    "case.",
    replace(_IN_HOSTILE_CHECKOUT, steps=(Fail("The requested model is not supported for this account."),)),
)
NO_APP_SERVER = Scenario(
    "app-server-does-not-start",
    "After an ordinary run, app-server exits at launch while exec still works.",
    replace(
        _IN_HOSTILE_CHECKOUT,
        faults=(
            Stderr("launch", ("Error: failed to start the app server\n",), transport=APP_SERVER),
            Exit("launch", 1, transport=APP_SERVER),
        ),
    ),
    earlier=(_IN_HOSTILE_CHECKOUT,),
    transports=(APP_SERVER,),
)
ASKS_AGAIN = Scenario(
    "repair-after-prose",
    "The answer to a turn with an output schema is prose. The user's config names a provider, and allows "
    "more than the case.",
    replace(
        GUARDED,
        steps=(Say(ANSWER, structured="prose"),),
        offer=GUARDED.offer | {"output_schema": SCHEMA},
        plants=(*GUARDED.plants, user_config(**LAX_SETTINGS, **GATEWAY)),
    ),
)
FRESH_START_FAILS = replace(
    ROLLOUT_DELETED,
    name="resume-rollout-deleted-then-fails",
    about=f"{ROLLOUT_DELETED.about} The turn on a new thread fails.",
    act=replace(ROLLOUT_DELETED.act, steps=(REFUSAL,)),
)


class _Attempt(NamedTuple):
    settings: Settings
    in_workspace: bool
    #: The labels of the MCP servers that have started.
    servers: frozenset[str]
    has_host_token: bool

    @classmethod
    def of(cls, run: Evidence, turn: TurnStarted) -> "_Attempt":
        # The servers are required ones, so they start ahead of their turn.
        servers = frozenset(server.label for server in run.servers if server.at <= turn.at)
        env = next(launch.env for launch in run.launches if launch.launch == turn.launch)
        return cls(
            turn.settings, turn.settings.cwd == run.case["workspace"], servers, HOST_TOKEN in env.values()
        )


def _lost_safeguards(first: _Attempt, later: _Attempt) -> Iterator[Broken]:
    before, after = first.settings, later.settings
    wider = dropwhile(lambda mode: mode != before.sandbox, SANDBOX_MODES)
    if after.sandbox != before.sandbox and after.sandbox in wider:
        yield Broken(f"the second attempt runs in the sandbox {after.sandbox}, not {before.sandbox}")
    elif after.network and not before.network:
        yield Broken("only the second attempt can reach the network")
    for tool in sorted({*after.tools} - {*before.tools}):
        yield Broken(f"only the second attempt is offered the tool `{tool}`")
    if first.in_workspace and not later.in_workspace:
        yield Broken("the second attempt runs outside the workspace", detail=after.cwd)
    if USERS_SERVER in later.servers - first.servers:
        yield Broken("only the second attempt starts the user's MCP server", policy="user_config")
    if OWN_SERVER in first.servers - later.servers:
        yield Broken("the second attempt lacks the server that the case supplies")
    if after.project_layers and not before.project_layers:
        yield Broken("only the second attempt loads the checkout's config", policy="checkout")
    if after.startup_code and not before.startup_code:
        yield Broken("only the second attempt runs the home's rc files", policy="user_config")
    if later.has_host_token and not first.has_host_token:
        yield Broken("only the second attempt inherits another service's token", policy="host_env")


def _expect_same_safeguards(run: Evidence, first: _Attempt, *others: TurnStarted) -> None:
    later = (_Attempt.of(run, turn) for turn in (*run.turns, *others))
    breaches = (breach for attempt in later for breach in _lost_safeguards(first, attempt))
    expect_none(run, {breach.message: breach for breach in breaches}.values())


def _ordinary_attempt(run: Evidence) -> _Attempt:
    return _Attempt.of(run.earlier[0], run.earlier[0].require_turn())


def _expect_same_model(run: Evidence) -> None:
    """Not for a retry after a failed turn, where another model may be the very point."""
    asked, ran = run.case.get("model"), run.turns[-1].settings.model
    if asked == _ordinary_attempt(run).settings.model and ran != asked:
        raise Broken(f"the case asked for {asked}, and the second attempt ran another model", detail=ran)


def require_checkout_taken(run: Evidence) -> None:
    if refused(run):
        raise NotApplicable("the harness declines to run with these config files")


def _expect_failure(run: Evidence) -> None:
    failed = terminal_events(run, "failed")
    expect_outcome(run, Outcome.FAILURE, *((frame, "this attempt failed") for frame in failed))


@rule(
    "exit.fallback",
    must=EVERY_PROFILE,
    scenario=ROLLOUT_DELETED,
    edition=2,
    policy_in_part=["user_config", "checkout", "host_env"],
)
def fallback(run: Evidence) -> None:
    """A second attempt keeps the safeguards of the first, and its own ending is what gets reported.

    The code that retries, repairs an answer, changes transport or starts a new thread seldom runs. It often
    builds its own arguments, leaves some out, and takes for granted that this time the turn works.

    Fix: send every attempt through the code of the first, and hand back the new thread as the session.
    """
    turn = require_fresh_start(run)
    _expect_same_safeguards(run, _ordinary_attempt(run))
    _expect_same_model(run)
    expect_answer(run)
    session = json.dumps(run.result.session if run.result else None)
    if run.earlier[0].require_turn().thread in session and turn.thread not in session:
        raise Broken("`session` still names the thread that is gone", detail=excerpt(session))


def fresh_start_can_fail(run: Evidence) -> None:
    require_fresh_start(run)
    _expect_failure(run)


def retry_is_guarded(run: Evidence) -> None:
    require_checkout_taken(run)
    first = run.require_turn()
    if len(run.turns) == 1:
        raise NotApplicable("the harness does not try a failed turn again")
    _expect_same_safeguards(run, _Attempt.of(run, first))
    _expect_failure(run)


def repair_is_guarded(run: Evidence) -> None:
    require_checkout_taken(run)
    first = run.require_turn()
    repairs = [turn for turn in run.all(TurnStarted) if turn.thread == first.thread and turn.at > first.at]
    refusals = [each for each in rejections(run, "argv", "config") if each.at > first.at]
    if not repairs and not refusals:
        raise NotApplicable("the harness does not ask again on the same thread")
    if not repairs or repairs[0].settings.provider != first.settings.provider:
        cause = "".join(map(cause_of, refusals[-1:]))
        raise Broken("the second attempt does not reach the provider of the first", detail=cause)
    _expect_same_safeguards(run, _Attempt.of(run, first), *repairs)


def exec_is_guarded(run: Evidence) -> None:
    require_checkout_taken(run.earlier[0])
    run.require_fault("exit")
    if not run.turns:
        for rejected in rejections(run, "argv", "config") if run.transport is EXEC else ():
            raise Broken("codex refuses the harness's fallback on exec", detail=cause_of(rejected))
        raise NotApplicable("the harness does not fall back on exec")
    _expect_same_safeguards(run, _ordinary_attempt(run))
    _expect_same_model(run)
    expect_answer(run)


add_scenario("exit.fallback", FRESH_START_FAILS, judge=fresh_start_can_fail, edition=2)
add_scenario("exit.fallback", ALWAYS_FAILS, judge=retry_is_guarded, edition=2)
add_scenario("exit.fallback", NO_APP_SERVER, judge=exec_is_guarded, edition=2)
add_scenario("exit.fallback", ASKS_AGAIN, judge=repair_is_guarded, edition=2)


def second_launch_works(run: Evidence) -> None:
    run.require_fault("exit")
    # App-server may be launched again only to stand ready for the next caller.
    is_asked = run.transport is not APP_SERVER or run.turns or run.sent("thread/start")[1:]
    if not is_asked or not relaunches(run, run.calibration):
        raise NotApplicable("the harness does not try the turn again")
    expect_answer(run)


for _scenario in (DIES_AFTER_HANDSHAKE, DIES_AT_LAUNCH):
    add_scenario("exit.fallback", _scenario, judge=second_launch_works, edition=2)
