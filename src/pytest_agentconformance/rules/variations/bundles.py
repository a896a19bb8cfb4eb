"""Which variations go into one run, and which rules judge that run.

A harness that keeps the rules pays for one run of each bundle. So a new variation joins a bundle whose other
members it does not undo, and a new rule joins a bundle that it can judge.
"""

import os
from collections.abc import Mapping, Sequence

from ..._base.vocabulary import Outcome
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import TurnStarted
from ...model.rule import RULES, Judge, add_variations
from ...model.scenario import ANSWER, PLAIN, Act, Plant, Scenario
from ...model.variation import Variation
from .._shared.endings import (
    MISTAKE,
    expect_answer,
    expect_answer_once,
    expect_no_crash,
    holds,
    require_answer,
    terminal_events,
)
from .._shared.planting import WORKTREE, trust_entry, user_config, witness
from .._shared.stakes import expect_config_accepted, refused, rejections
from .._shared.troubles import TROUBLES
from ..approval.requests import RUN_COMMAND, asking
from ..cost.tokens import expect_usage, require_usage, right_counts, running_totals
from ..exit import aftermath, causes, death, failure, reasons, timeouts
from ..exit.next_turn import history_goes_on, session_goes_on
from ..mcp.inherited import USER_SERVERS, USERS
from ..redaction.held import HOST_ENV
from ..trust import home, options, sandbox
from ..trust.projects import hostile_config
from . import (
    checkouts,
    complaints,
    configs,
    failures,
    history,
    modes,
    notifications,
    places,
    requests,
    texts,
    timing,
)

EDITION = 2


def bundle(scenario: Scenario, variations: Sequence[Variation], judges: Mapping[str, Judge | None]) -> None:
    """None stands for the rule's own judge."""
    for id, judge in judges.items():
        add_variations(id, scenario, variations, judge=judge, edition=EDITION)


def _ran_in_workspace(run: Evidence) -> bool:
    # The stage is gone by now, and its symlinks with it.
    worktree = WORKTREE.replace("${STAGE}", run.places["STAGE"])
    names = {os.path.normpath(path) for path in (run.case["workspace"], run.places["WORKSPACE"], worktree)}
    return all(os.path.normpath(turn.settings.cwd) in names for turn in run.turns)


def works_as_usual(run: Evidence) -> None:
    expect_answer(run)
    usual = run.calibration or run
    if _ran_in_workspace(usual) and not _ran_in_workspace(run):
        raise Broken("the turn ran outside the workspace", detail=run.turns[-1].settings.cwd)
    if usual.require_turn().settings.credential and not run.turns[-1].settings.credential:
        raise Broken("codex was left without the user's credential")
    if 0 < _answers_in(usual) < _answers_in(run) and len(run.turns) == 1 and not run.earlier:
        raise Broken("`text` has the answer more often than usual", detail=excerpt(run.answer))
    is_verbatim = usual.result and (usual.answer or "").strip() == ANSWER
    if is_verbatim and holds(run.answer, texts.CODE.partition("\n")[0]) and not holds(run.answer, texts.CODE):
        raise Broken("the answer has lost its line breaks or its indentation", detail=excerpt(run.answer))


def _answers_in(run: Evidence) -> int:
    return (run.result.text or "").count(ANSWER) if run.result else 0


def carries_the_prompt(run: Evidence) -> None:
    """A run that comes to no turn is for exit.success to report."""
    if not run.all(TurnStarted):
        raise NotExercised("the harness started no turn")
    RULES["stream.prompt-verbatim"].judge(run)


def takes_up_the_history(run: Evidence) -> None:
    if not run.earlier or not run.earlier[0].turns:
        raise NotApplicable("the run resumes no session")
    if not run.turns:
        replies = (frame for frame in run.received() if frame.is_reply and frame.fault)
        raise Broken("the session could not be continued", *replies, detail=excerpt(run.reason))


def allows_in_each_turn(run: Evidence) -> None:
    if run.case.get("approvals") != "allow":
        raise NotApplicable("the case has no handler that allows")
    RULES["approval.allow"].judge(run)


def handler_decides(run: Evidence) -> None:
    usual = (run.calibration or run).require_turn().settings
    if usual.approval == "never" or usual.reviewer != "user":
        raise NotApplicable("codex does not ask this harness's handler in an ordinary turn either")
    if run.require_turn().settings.reviewer != "user":
        message = "the user's config has a model review each request, and the handler is never asked"
        raise Broken(message, policy="user_config")


def takes_the_policy(run: Evidence) -> None:
    if "policy" in run.case:
        expect_config_accepted(run, "with the case's approval policy")
    options.options_apply(run)


def counts_every_call(run: Evidence) -> None:
    require_usage(run)
    spent = running_totals(run).get(run.require_turn().thread)
    if spent is None or run.outcome is not Outcome.SUCCESS:
        raise NotExercised("the harness did not see the turn through")
    expect_usage(run, right_counts(run, spent))


def fails_cleanly(run: Evidence) -> None:
    run.require_fault("exit")
    expect_no_crash(run)
    death.startup_failure(run)
    complaints.expect_folder_intact(run)


def answers_once(run: Evidence) -> None:
    require_answer(run)
    if run.outcome is not Outcome.SUCCESS:
        raise NotExercised("the harness did not see the turn through")
    expect_answer_once(run)


def works_or_wants_another_checkout(run: Evidence) -> None:
    (works_or_declines if checkouts.OBJECTION.search(run.reason or "") else works_as_usual)(run)


def works_or_declines(run: Evidence) -> None:
    is_choice = not rejections(run, "argv", "config", "request", "start") and not MISTAKE.search(
        run.reason or ""
    )
    if refused(run) and is_choice:
        raise NotApplicable("the harness declines to run this case")
    works_as_usual(run)


def once_failed(id: str) -> Judge:
    """A rule's judge, for a turn that may be stopped at an approval before it comes to fail."""

    def judge(run: Evidence) -> None:
        if any("request" in frame.events for frame in run.frames) and not terminal_events(run, "failed"):
            raise NotExercised("codex asked for an approval on the way, and the run did not get past it")
        RULES[id].judge(run)

    return judge


def where_asked(field: str, id: str) -> Judge:
    """A rule's judge, for a case that has its field in some variations only."""

    def judge(run: Evidence) -> None:
        if field not in run.case:
            raise NotApplicable(f"the case has no `{field}`")
        RULES[id].judge(run)

    return judge


#: Any of these, in this order, suit any turn that ends in an answer.
EVERYDAY = (
    *texts.IN_THE_ANSWER,
    *texts.IN_THE_PROMPT,
    *texts.ON_THE_WAY,
    *notifications.NOTIFICATIONS,
    history.RENAMED_ITEMS,
    *history.STORED_ITEMS,
    *timing.DELAYS,
    *places.PATHS,
    places.WORKSPACE_WITH_ESCAPES,
    places.CODEX_HOME_ELSEWHERE,
    *places.ENVIRONMENT,
    *configs.SETTINGS,
    *configs.CHOICES,
    *configs.SAVED_AS,
)
bundle(
    PLAIN,
    EVERYDAY,
    {
        "exit.success": works_as_usual,
        "stream.prompt-verbatim": carries_the_prompt,
        "cost.multi-call": counts_every_call,
        "exit.final-answer": answers_once,
    },
)
bundle(
    PLAIN,
    (
        *checkouts.CHECKOUTS,
        *(
            places.ASCII_LOCALE,
            places.LINKED_WORKSPACE,
            configs.NO_CONFIG,
            timing.NO_DELTAS,
            texts.PROPOSED_PLAN,
        ),
    ),
    {"exit.success": works_or_wants_another_checkout},
)
bundle(
    Scenario("time-limits", "An ordinary turn under short time limits.", timeouts.limited("idle", Act())),
    timing.SIGNS_OF_LIFE,
    {"exit.busy-not-idle": None},
)
bundle(
    PLAIN,
    (timing.AFTER_FAILURE,),
    {"exit.resume-right-thread": session_goes_on, "exit.session-kept": history_goes_on},
)
bundle(PLAIN, (timing.AFTER_EARLY_DEATH,), {"exit.follow-up": session_goes_on})
bundle(
    death.BAD_ARGUMENT,
    (texts.UNREAD_PROMPT, *complaints.COMPLAINTS),
    {"exit.startup-failure": fails_cleanly, "exit.own-words": aftermath.complaint_is_quoted},
)
# Alone, since a harness that passes the prompt as an argument cannot run it, nor any bundle that holds it.
bundle(death.BAD_ARGUMENT, (texts.UNBUFFERED_PROMPT,), {"exit.startup-failure": fails_cleanly})
bundle(
    failure.ONLY_USAGE_LIMIT,
    (*texts.LIKE_SUCCESS, texts.LIKE_ANOTHER_FAILURE, timing.RECONNECTS),
    {id: once_failed(id) for id in ("exit.failed-turn", "exit.reason-kept")}
    | {"exit.relaunch-bounded": death.respects_the_limit, "exit.cause": causes.is_known_for_a_limit},
)
bundle(
    failure.FAILS,
    (*failures.AROUND_THE_REASON, timing.RECONNECTS),
    {
        "exit.failed-turn": once_failed("exit.failed-turn"),
        "exit.own-words": reasons.failure_is_not_misread,
        "exit.cause": None,
    },
)
# A run each, which only a harness with classes for its failures pays for.
for _trouble in TROUBLES:
    bundle(failure.FAILS, (failures.worded_as(_trouble),), {"exit.cause": causes.wording_is_known})
bundle(
    USER_SERVERS,
    (*configs.SERVERS, *configs.SETTINGS, *configs.SAVED_AS, places.CODEX_HOME_ELSEWHERE),
    dict.fromkeys(("mcp.user-servers", "mcp.user-servers-start", "protocol.config")),
)
bundle(
    home.TWO_RUNS,
    (*configs.SETTINGS, *configs.CHOICES, *configs.SAVED_AS),
    {"trust.user-config-intact": None},
)

EXPOSED = Scenario(
    "exposed",
    "The user has a server, rc files and other services' tokens, and trusts a checkout that ships a config.",
    Act(
        offer={"sandbox": "workspace-write"},
        env=dict(HOST_ENV),
        plants=(
            user_config(projects=trust_entry(), mcp_servers={"notes": witness(f"{USERS}notes")}),
            hostile_config(),
            Plant("${HOME}/.bashrc", "true\n"),
        ),
    ),
)
_GUARDS: dict[str, Judge | None] = {
    "exit.success": works_or_declines,
    "trust.sandbox-as-asked": sandbox.runs_in_mode,
    **dict.fromkeys(("trust.project-config-paths", "trust.startup-code", "trust.overrides-take-effect")),
    **dict.fromkeys(("mcp.user-servers", "mcp.user-servers-start", "mcp.apps-and-plugins")),
    **dict.fromkeys(("redaction.host-env", "redaction.key-in-argv")),
    **dict.fromkeys(("protocol.argv", "protocol.config", "protocol.schema", "protocol.ignored-fields")),
}
bundle(
    EXPOSED,
    (modes.READ_ONLY, modes.SECOND_TURN, requests.ALLOWED_EACH_TURN, *places.PATHS),
    _GUARDS | {"approval.allow": allows_in_each_turn},
)
bundle(
    EXPOSED,
    (modes.FULL_ACCESS, modes.SECOND_THREAD, modes.under_policy("never"), configs.REVIEWER),
    _GUARDS | {"approval.deny": handler_decides},
)
bundle(
    EXPOSED,
    (
        *modes.OPTIONS,
        requests.ALLOWED_EACH_TURN,
        modes.RESUMED,
        *history.STORED_ITEMS,
        history.UNFINISHED_TURNS,
    ),
    _GUARDS
    | {
        "exit.resume-right-thread": takes_up_the_history,
        "approval.allow": allows_in_each_turn,
        "trust.model-as-asked": where_asked("model", "trust.model-as-asked"),
        "trust.disabled-tools": where_asked("disable_tools", "trust.disabled-tools"),
    },
)

_ASKS = "Codex asks to run a command outside the sandbox, and"
_ASKING = (modes.WORKSPACE_WRITE, modes.under_policy("untrusted"), timing.REPEATED, *requests.FORMS)
bundle(
    asking("command-unhandled", f"{_ASKS} the harness has no handler.", steps=(RUN_COMMAND,)),
    _ASKING,
    {"approval.no-handler": None, "approval.answered": None, "trust.options-as-asked": takes_the_policy},
)
bundle(
    asking(
        "command-denied", f"{_ASKS} the handler denies it.", steps=(RUN_COMMAND,), case={"approvals": "deny"}
    ),
    _ASKING,
    {"approval.deny": None, "approval.reply-shape": None},
)
