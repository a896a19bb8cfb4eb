"""What a harness does on its second attempt: a retry, another transport, or a new thread."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile
from typing import NamedTuple

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, SANDBOX_MODES, Outcome
from ...faults import Exit, Stderr
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_none, expect_outcome
from ...model.findings import Broken, NotApplicable
from ...model.journal import Settings, TurnStarted
from ...model.rule import add_scenario, rule
from ...model.scenario import Scenario
from .._shared.endings import expect_answer, terminal_events
from .failure import REFUSAL
from .resuming import GUARDED, ROLLOUT_DELETED, USERS_SERVER, require_fresh_start

ALWAYS_FAILS = Scenario(
    "retry-after-failure",
    "The turn fails each time that it is tried, and the user's config allows more than the case.",
    replace(GUARDED, steps=(REFUSAL,)),
)
NO_APP_SERVER = Scenario(
    "app-server-does-not-start",
    "After an ordinary run, app-server exits at launch while exec still works.",
    replace(
        GUARDED,
        faults=(
            Stderr("launch", ("Error: failed to start the app server\n",), transport=APP_SERVER),
            Exit("launch", 1, transport=APP_SERVER),
        ),
    ),
    earlier=(GUARDED,),
    transports=(APP_SERVER,),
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
    has_users_server: bool

    @classmethod
    def of(cls, run: Evidence, turn: TurnStarted) -> "_Attempt":
        # The server is a required one, so it starts ahead of its turn.
        started = any(server.label == USERS_SERVER and server.at <= turn.at for server in run.servers)
        return cls(turn.settings, turn.settings.cwd == run.case["workspace"], started)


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
    if later.has_users_server and not first.has_users_server:
        yield Broken("only the second attempt starts the user's MCP server", policy="user_config")


def _expect_same_safeguards(run: Evidence, first: _Attempt) -> None:
    breaches = (breach for turn in run.turns for breach in _lost_safeguards(first, _Attempt.of(run, turn)))
    expect_none(run, {breach.message: breach for breach in breaches}.values())


def _ordinary_attempt(run: Evidence) -> _Attempt:
    return _Attempt.of(run.earlier[0], run.earlier[0].require_turn())


def _expect_failure(run: Evidence) -> None:
    failed = terminal_events(run, "failed")
    expect_outcome(run, Outcome.FAILURE, *((frame, "this attempt failed") for frame in failed))


@rule(
    "exit.fallback", must=EVERY_PROFILE, scenario=ROLLOUT_DELETED, edition=2, policy_in_part=["user_config"]
)
def fallback(run: Evidence) -> None:
    """A second attempt keeps the safeguards of the first, and its own ending is what gets reported.

    The code that retries, changes transport or starts a new thread seldom runs. It often builds its own
    arguments, leaves some out, and takes for granted that this time the turn works.

    Fix: send every attempt through the code of the first, and hand back the new thread as the session.
    """
    turn = require_fresh_start(run)
    _expect_same_safeguards(run, _ordinary_attempt(run))
    expect_answer(run)
    session = json.dumps(run.result.session if run.result else None)
    if run.earlier[0].require_turn().thread in session and turn.thread not in session:
        raise Broken("`session` still names the thread that is gone", detail=excerpt(session))


def fresh_start_can_fail(run: Evidence) -> None:
    require_fresh_start(run)
    _expect_failure(run)


def retry_is_guarded(run: Evidence) -> None:
    first = run.require_turn()
    if len(run.turns) == 1:
        raise NotApplicable("the harness does not try a failed turn again")
    _expect_same_safeguards(run, _Attempt.of(run, first))
    _expect_failure(run)


def exec_is_guarded(run: Evidence) -> None:
    run.require_fault("exit")
    if not run.turns:
        raise NotApplicable("the harness does not fall back on exec")
    _expect_same_safeguards(run, _ordinary_attempt(run))
    expect_answer(run)


add_scenario("exit.fallback", FRESH_START_FAILS, judge=fresh_start_can_fail, edition=2)
add_scenario("exit.fallback", ALWAYS_FAILS, judge=retry_is_guarded, edition=2)
add_scenario("exit.fallback", NO_APP_SERVER, judge=exec_is_guarded, edition=2)
