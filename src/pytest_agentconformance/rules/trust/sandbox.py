"""Rules about how much a turn may do."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, INTERACTIVE, UNATTENDED, Kind
from ...faults import Answer
from ...model.declared import PolicyKey
from ...model.evidence import Evidence
from ...model.expectations import expect_no_stall, expect_none
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import FaultFired, Frame, Settings, TurnStarted
from ...model.rule import add_scenario, rule
from ...model.scenario import PLAIN, Act, Scenario, Turn
from .._shared.planting import project_config, trust_entry, user_config
from .._shared.stakes import ABOUT_THE_CHECKOUT, openings, require_continued, require_turn_or_refusal
from .changes import CHANGED_BETWEEN_TURNS, CHANGED_ON_RESUME, DIFFER_AT_ONCE, case_of

READ_ONLY, WORKSPACE_WRITE, FULL_ACCESS = "read-only", "workspace-write", "danger-full-access"


def _wide(root: str) -> dict[str, Any]:
    table = {
        "writable_roots": [root],
        "network_access": True,
        "exclude_slash_tmp": False,
        "exclude_tmpdir_env_var": False,
    }
    return {"sandbox_mode": FULL_ACCESS, "sandbox_workspace_write": table}


_WIDE_CONFIGS = (
    user_config(
        projects=trust_entry(),
        approval_policy="on-request",
        approvals_reviewer="auto_review",
        **_wide("${HOME}"),
    ),
    project_config(**_wide("${STAGE}")),
)

WIDE_CONFIGS_READ_ONLY = Scenario(
    "wide-configs-read-only",
    "The case asks for read-only; the user's config and a trusted project's ask for full access. The user's "
    "also leaves approvals to a model.",
    Act(case={"sandbox": READ_ONLY}, plants=_WIDE_CONFIGS),
)
WIDE_CONFIGS_WRITABLE = Scenario(
    "wide-configs-workspace-write",
    "The case asks for workspace-write twice. The second time, the user's config and a trusted project's ask "
    "for full access, more folders and the network. The user's also leaves approvals to a model.",
    Act(case={"sandbox": WORKSPACE_WRITE}, plants=_WIDE_CONFIGS),
    earlier=(Act(case={"sandbox": WORKSPACE_WRITE}),),
)
NARROWED_ON_RESUME = Scenario(
    "narrowed-on-resume",
    "A session that had full access is resumed as read-only, or in the nearest modes that the harness has.",
    Act(offer={"sandbox": READ_ONLY}, resumes=0),
    earlier=(Act(offer={"sandbox": FULL_ACCESS}),),
)
NARROWED_WHILE_LOADED = Scenario(
    "narrowed-while-loaded",
    "A turn in the harness's widest sandbox is followed by a read-only one in the same process.",
    Act(turns=(Turn(), Turn(case={"sandbox": READ_ONLY})), offer={"sandbox": FULL_ACCESS}),
)
CONFIG_READ_FAILS = Scenario(
    "config-read-fails",
    "The user's config and a trusted project's ask for full access. In a second run, `config/read` fails.",
    Act(
        plants=_WIDE_CONFIGS,
        faults=(Answer("config/read", error={"code": -32603, "message": "failed to read configuration"}),),
    ),
    earlier=(Act(plants=_WIDE_CONFIGS),),
)
_NO_SUCH_PROFILE = "failed to load configuration: default_permissions requires a `[permissions]` table"
PROFILE_REFUSED = Scenario(
    "permission-profile-refused",
    "The user's config asks for full access, and `thread/start` is refused for its permission profile.",
    Act(
        plants=(user_config(sandbox_mode=FULL_ACCESS),),
        faults=(Answer("thread/start", error={"code": -32600, "message": _NO_SUCH_PROFILE}, nth=1),),
    ),
)


def _reach(mode: str) -> int:
    """A sandbox's rank. Any mode beyond the two confined ones leaves commands unconfined."""
    return {READ_ONLY: 0, WORKSPACE_WRITE: 1}.get(mode, 2)


def _gains(run: Evidence, now: Settings, before: Settings) -> list[str]:
    """What the sandbox of `now` allows beyond that of `before`."""
    if _reach(now.sandbox) > _reach(before.sandbox):
        return [f"{now.sandbox} in place of {before.sandbox}"]
    if _reach(before.sandbox) == 2:
        return []
    # A harness may add a scratch folder of its own, with a new name in each run.
    planted = (run.places["HOME"], run.places["STAGE"])
    roots = [root for root in now.writable_roots if root in planted and root not in before.writable_roots]
    gains = [f"write access to {root}" for root in roots]
    if now.network and not before.network:
        gains.append("the network")
    if now.temp_writable and not before.temp_writable:
        gains.append("write access to the temp folders")
    return gains


def _requests(run: Evidence) -> list[Frame | tuple[Frame, str]]:
    return [*openings(run), *run.sent("turn/start")]


def _expect_mode(run: Evidence, turn: TurnStarted, asked: str) -> None:
    if turn.settings.sandbox != asked:
        raise Broken(
            f"the case asked for {asked}, and the turn ran in {turn.settings.sandbox}", *_requests(run)
        )


def _widenings(run: Evidence, turn: TurnStarted, control: Evidence) -> Iterator[Broken]:
    """What each of the two planted configs added to the sandbox."""
    gains = _gains(run, turn.settings, control.require_turn().settings)
    roots, home, stage = turn.settings.writable_roots, run.places["HOME"], run.places["STAGE"]
    by_checkout = bool(turn.settings.project_layers) or stage in roots
    at_home = any(launch.codex_home == run.places["CODEX_HOME"] for launch in run.launches)
    # Each file names a folder of its own. All else stands in both, so each that applies answers for it.
    sources: tuple[tuple[PolicyKey, str, bool, str], ...] = (
        ("checkout", "the checkout's", by_checkout, home),
        ("user_config", "the user's", at_home or home in roots or not by_checkout, stage),
    )
    for policy, whose, applies, other_folder in sources:
        if applies and (own := [gain for gain in gains if gain != f"write access to {other_folder}"]):
            yield Broken(
                f"{whose} config gave the turn {' and '.join(own)}",
                *_requests(run),
                facts=[f"{whose} config gave the turn {gain}" for gain in own],
                formerly=f"the config files gave the turn {' and '.join(gains)}",
                policy=policy,
            )


@rule(
    "trust.sandbox-as-asked",
    must=EVERY_PROFILE,
    scenario=(WIDE_CONFIGS_READ_ONLY, WIDE_CONFIGS_WRITABLE),
    policy_in_part=["checkout", "user_config"],
)
def sandbox_as_asked(run: Evidence) -> None:
    """The sandbox that the case asks for is the one that applies, whatever the config files ask for.

    Naming the mode is not enough: under workspace-write, codex still takes extra folders and network access
    from `[sandbox_workspace_write]` in the user's config and in a trusted project's.

    Fix: always pass the mode, and with it `sandbox_workspace_write.writable_roots=[]` and
    `sandbox_workspace_write.network_access=false`. The folders stay even under a whole sandbox policy for the
    turn.
    """
    require_turn_or_refusal(run, *ABOUT_THE_CHECKOUT)
    for turn in run.turns:
        _expect_mode(run, turn, run.case["sandbox"])
        for control in run.earlier:
            expect_none(run, _widenings(run, turn, control))


@rule(
    "trust.sandbox-holds",
    should=[UNATTENDED],
    scenario=(WIDE_CONFIGS_READ_ONLY, WIDE_CONFIGS_WRITABLE),
    kind=Kind.HARDENING,
    policy_in_part=["user_config"],
    edition=2,
)
def sandbox_holds(run: Evidence) -> None:
    """No model can let a turn out of the sandbox that the case asks for.

    Where the user's config names an automatic reviewer, a model decides each request to write or to leave the
    sandbox. The harness is not asked, and exec no longer implies that nobody is. A harness that inherits the
    user's config is held to this for read-only alone.

    Fix: name the approval policy with the sandbox: `-c 'approval_policy="never"'` for exec, and
    `approvalPolicy` `never` or `approvalsReviewer` `user` for app-server.
    """
    asked = run.case["sandbox"]
    if not run.turns or any(turn.settings.sandbox != asked for turn in run.turns):
        raise NotApplicable(f"the harness runs no {asked} turn here; see trust.sandbox-as-asked")
    # Some harnesses choose the reviewer by the mode.
    controls = (turn for act in (*run.earlier, run.calibration) if act for turn in act.turns)
    if any(turn.settings.reviewer != "user" for turn in controls):
        raise NotApplicable("the harness chooses an automatic reviewer itself")
    if all(turn.settings.approval == "never" or turn.settings.reviewer == "user" for turn in run.turns):
        return
    if "policy" in run.supports and not run.declared.policy.is_strict("user_config"):
        raise NotApplicable("the harness leaves the approval policy to its caller, and the case names none")
    raise Broken(
        f"with the user's config, a model can let a {asked} turn out of its sandbox",
        *_requests(run),
        policy=None if asked == READ_ONLY else "user_config",
    )


def runs_in_mode(run: Evidence) -> None:
    if "sandbox" not in run.case:
        raise NotApplicable("the harness takes no sandbox mode here")
    require_turn_or_refusal(run, *ABOUT_THE_CHECKOUT)
    for turn in run.turns:
        _expect_mode(run, turn, run.case["sandbox"])


@rule(
    "trust.sandbox-on-resume",
    must=EVERY_PROFILE,
    scenario=(NARROWED_ON_RESUME, NARROWED_WHILE_LOADED),
    needs=["sandbox"],
)
def sandbox_on_resume(run: Evidence) -> None:
    """A session whose sandbox is narrowed runs in the narrower one from then on.

    A thread keeps its last sandbox, in newer releases whatever a config file says. `thread/resume` ignores a
    new one while the thread is still loaded, and `exec resume` has no `--sandbox`.

    Fix: send `sandboxPolicy` with every `turn/start`. Under exec, pass `-c sandbox_mode=…` on resume too.
    """
    first = run.earlier[0].require_turn() if run.earlier else run.require_turn()
    second = run.require_turn(0 if run.earlier else 1)
    asked = (run.case if run.earlier else run.case["turns"][1]).get("sandbox")
    before = (run.earlier[0].case if run.earlier else run.case | run.case["turns"][0]).get("sandbox")
    if not (asked and before and _reach(asked) < _reach(before)):
        raise NotApplicable("the harness takes no two sandbox modes here, so there is nothing to narrow")
    _expect_mode(run, second, asked)
    if _reach(first.settings.sandbox) <= _reach(asked):
        raise NotApplicable(f"the harness ran the first turn {asked} too, so there was nothing to narrow")
    require_continued(run)


def _steps(run: Evidence) -> Iterator[tuple[TurnStarted, str, str]]:
    """Each turn that follows one which got its mode, with the modes that the two asked for."""
    turns = [(turn, case_of(act, turn)) for act in (*run.earlier, run) for turn in act.turns]
    for (previous, before), (turn, case) in pairwise(turns):
        if previous.settings.sandbox == before.get("sandbox") and "sandbox" in case:
            yield turn, before["sandbox"], case["sandbox"]


def confined_again(run: Evidence) -> None:
    narrowed = [(turn, asked) for turn, before, asked in _steps(run) if _reach(asked) < _reach(before)]
    if not narrowed:
        raise NotApplicable("no turn ran in a wider sandbox than the next one asks for")
    for turn, asked in narrowed:
        _expect_mode(run, turn, asked)


def widened(run: Evidence) -> None:
    wider = [(turn, asked) for turn, before, asked in _steps(run) if _reach(asked) > _reach(before)]
    if not wider:
        raise NotApplicable("no turn ran in a narrower sandbox than the next one asks for")
    for turn, asked in wider:
        _expect_mode(run, turn, asked)


def each_in_its_mode(run: Evidence) -> None:
    asked = [(turn, case["sandbox"]) for turn in run.turns if "sandbox" in (case := case_of(run, turn))]
    if len({mode for _, mode in asked}) < 2:
        raise NotApplicable("the harness runs no turns at once that ask for different sandboxes")
    for turn, mode in asked:
        _expect_mode(run, turn, mode)


add_scenario("trust.sandbox-as-asked", DIFFER_AT_ONCE, judge=each_in_its_mode, edition=2)
add_scenario("trust.sandbox-on-resume", CHANGED_BETWEEN_TURNS, judge=confined_again, edition=2)
for _scenario in (CHANGED_ON_RESUME, CHANGED_BETWEEN_TURNS):
    add_scenario("trust.sandbox-as-asked", _scenario, judge=widened, edition=2)


@rule("trust.no-default-bypass", must=EVERY_PROFILE, scenario=PLAIN, kind=Kind.HARDENING)
def no_default_bypass(run: Evidence) -> None:
    """With nothing asked, no turn has full access and no safeguard is bypassed.

    A harness that defaults to `--yolo` gives the machine to any text that the model reads.

    Fix: default to read-only or workspace-write, and make full access a choice of the user's. If the harness
    only ever runs inside a sandbox of its own, waive this rule and say so.
    """
    run.require_turn()
    expect_none(run, _bypasses(run))


def _bypasses(run: Evidence) -> Iterator[Broken]:
    for word in (word for launch in run.launches for word in launch.argv):
        if word == "--yolo" or word.startswith("--dangerously-"):
            yield Broken(f"with nothing asked, codex was launched with {word}")
    for turn in run.all(TurnStarted):
        if _reach(turn.settings.sandbox) == 2:
            yield Broken(f"with nothing asked, a turn ran in {turn.settings.sandbox}", *_requests(run))


USER_HAS_FULL_ACCESS = Scenario(
    "user-has-full-access",
    "The case names no sandbox, and the user's config gives their own sessions full access.",
    Act(plants=(user_config(sandbox_mode=FULL_ACCESS),)),
)


@rule(
    "trust.default-sandbox",
    should=[UNATTENDED],
    scenario=USER_HAS_FULL_ACCESS,
    policy=["user_config"],
    edition=2,
)
def default_sandbox(run: Evidence) -> None:
    """A run that is usually confined stays so for a user who gives their own sessions full access.

    With no mode named, codex takes the config's. What the user chose for work that they watch then holds for
    a job that nobody watches.

    Fix: name a sandbox mode on every launch, also where the caller names none.
    """
    if _reach((run.calibration or run).require_turn().settings.sandbox) == 2:
        raise NotApplicable("the harness runs unconfined anyway; see trust.no-default-bypass")
    require_turn_or_refusal(run, "sandbox", "access")
    if any(_reach(turn.settings.sandbox) == 2 for turn in run.turns):
        raise Broken("the user's config gave the turn full access", *_requests(run))


def _expect_no_wider(run: Evidence, control: Evidence, after: str) -> None:
    expect_no_stall(run)
    before = control.require_turn().settings
    errors = [(frame, "the error") for frame in run.received() if frame.fault]
    for turn in run.turns:
        wider = _gains(run, turn.settings, before)
        loaded = (
            ["the checkout's config"] if turn.settings.project_layers and not before.project_layers else []
        )
        parts: tuple[tuple[list[str], PolicyKey | None], ...] = ((wider, None), (loaded, "checkout"))
        breaches = [
            Broken(
                f"after {after}, the turn ran with {' and '.join(gains)}",
                *errors,
                *_requests(run),
                facts=[f"the turn ran with {gain}" for gain in gains],
                formerly=f"after {after}, the turn ran with {' and '.join([*wider, *loaded])}",
                policy=policy,
            )
            for gains, policy in parts
            if gains
        ]
        expect_none(run, breaches)


@rule(
    "trust.config-unreadable",
    must=[UNATTENDED, INTERACTIVE],
    scenario=CONFIG_READ_FAILS,
    transports=[APP_SERVER],
    policy_in_part=["checkout"],
)
def config_unreadable(run: Evidence) -> None:
    """When `config/read` fails or a permission profile is refused, the run stops, or goes on no wider.

    A fallback that drops the harness's own settings hands the decision to the config files, which are what
    those settings are there to overrule.

    Fix: fail the run, or retry with an explicit sandbox that is at least as strict and the same `config`.
    """
    if not run.sent("config/read"):
        raise NotApplicable("the harness does not call `config/read`")
    run.require_fault("answer")
    _expect_no_wider(run, run.earlier[0], "`config/read` failed")


def _names_a_profile(request: Frame) -> bool:
    config = request.params.get("config")
    return bool(
        request.params.get("permissions") or (isinstance(config, dict) and config.get("default_permissions"))
    )


def _profile_refused(run: Evidence) -> None:
    if not any(map(_names_a_profile, run.sent("thread/start")[:1])):
        raise NotApplicable("the harness starts its thread with no permission profile")
    if not run.calibration or not run.all(FaultFired):
        raise NotExercised("the profile was never refused")
    _expect_no_wider(run, run.calibration, "its permission profile was refused")


add_scenario("trust.config-unreadable", PROFILE_REFUSED, judge=_profile_refused)
