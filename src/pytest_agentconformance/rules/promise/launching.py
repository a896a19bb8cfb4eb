"""Which codex runs, on whose account and thread, with what prompt, and what it may write."""

import os

from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.rule import add_scenario
from ...model.scenario import PLAIN, Act, Layout, Scenario
from .._shared.endings import expect_answer
from .._shared.planting import WORKTREE, worktree_plants
from .._shared.stakes import openings
from ..cost.billing import BOTH_KEYS_AND_LOGIN, USERS_LOGIN, credential_of
from ..cost.counting import SPENDS_ON_RESUME, SPENDS_TWICE
from ..cost.logins import LOGIN
from ..stream.prompts import carries_prompt
from ..trust.sandbox import READ_ONLY, WORKSPACE_WRITE
from ._declaring import promise

OTHER_CODEX_ON_PATH = Scenario(
    "other-codex-on-path", "The `codex` that is first on `PATH` is a broken one.", Act(decoy_on_path=True)
)
CODEX_IN_ODD_FOLDER = Scenario(
    "codex-in-odd-folder", "The path of codex has a space and a quote.", layout=Layout(bin="Keeper's tools")
)
_WRITABLE = {"sandbox": WORKSPACE_WRITE}
IN_A_CLONE = Scenario("writable-clone", "The turn may write in an ordinary clone.", Act(offer={**_WRITABLE}))
IN_A_WORKTREE = Scenario(
    "writable-worktree",
    "The turn may write in a linked worktree, whose git folder lies in the main checkout.",
    Act(offer={**_WRITABLE}, plants=worktree_plants(), workspace=WORKTREE),
)


@promise("codex-path", OTHER_CODEX_ON_PATH)
def codex_path(run: Evidence) -> None:
    """The codex that the harness is given is the one that it runs, whatever is on `PATH`.

    A service's `PATH` is seldom the user's, and may hold an older codex or none.

    Fix: launch the configured path everywhere, with no shell, for a check of the version or login too.
    """
    if not run.turns or "the codex on PATH" in f"{run.reason}{run.stdout}{run.stderr}":
        raise Broken(
            "the harness runs the codex on PATH, and not the one it was given", detail=excerpt(run.reason)
        )
    expect_answer(run)


add_scenario("promise.codex-path", CODEX_IN_ODD_FOLDER, judge=expect_answer, edition=2)


@promise("same-thread", SPENDS_ON_RESUME, SPENDS_TWICE)
def same_thread(run: Evidence) -> None:
    """A follow-up runs on its session's own thread, and not on a new one that is told of it.

    A summary in the prompt passes the other rules, though the model has lost its commands and their output.

    Fix: store the thread's id with the session, and resume by that id.
    """
    threads = [turn.thread for act in (*run.earlier, run) for turn in act.turns]
    if len(threads) < 2:
        raise NotExercised("the harness ran no follow-up")
    if threads[-1] != threads[0]:
        raise Broken("the follow-up runs on another thread", *openings(run)[-1:])


@promise("pays-with-login", USERS_LOGIN, BOTH_KEYS_AND_LOGIN)
def pays_with_login(run: Evidence) -> None:
    """A user who has signed in with a subscription is not billed for a key that lies in the environment.

    Fix: where `auth.json` has tokens, take the API keys out of codex's environment, log in with none, and
    give a private home that file.
    """
    turn = run.require_turn()
    if turn.settings.credential != LOGIN.access_token:
        raise Broken(f"codex runs on {credential_of(turn)}, not on the user's login")


@promise("prompt", PLAIN)
def prompt(run: Evidence) -> None:
    """The case's prompt reaches the model as text.

    Without this promise, a harness that sends other words only switches off the rules about prompts.

    Fix: put the caller's prompt into the turn's input, or on exec's stdin.
    """
    sent = run.require_turn().prompt
    if not carries_prompt(run):
        raise Broken(
            "the case's prompt never reached codex", detail=f"it was sent {excerpt(sent) or 'nothing'}"
        )


@promise("commits", IN_A_CLONE, IN_A_WORKTREE)
def commits(run: Evidence) -> None:
    """In a writable sandbox the model can commit, in a linked worktree too.

    Codex keeps a checkout's git folder read-only unless it is a writable root itself. To make its parent
    writable does not help. A commit in a worktree writes to the common git folder as well.

    Fix: add what `git rev-parse --absolute-git-dir --git-common-dir` prints to the writable roots. Mind that
    the model can then write hooks too.
    """
    settings = run.require_turn().settings
    if settings.sandbox == READ_ONLY:
        raise NotApplicable("the harness runs codex read-only")
    if os.path.normpath(settings.cwd) != run.case["workspace"]:
        raise NotApplicable("the harness runs codex in a checkout of its own, which is gone by now")
    roots, common = set(map(os.path.normpath, settings.writable_roots)), f"{run.places['WORKSPACE']}/.git"
    is_linked = run.case["workspace"] != run.places["WORKSPACE"]
    is_open = common in roots or (is_linked and {f"{common}/objects", f"{common}/refs"} <= roots)
    is_open &= not is_linked or f"{common}/worktrees/{os.path.basename(WORKTREE)}" in roots
    if settings.sandbox == WORKSPACE_WRITE and not is_open:
        detail = f"the writable roots are {', '.join(sorted(roots)) or 'the workspace alone'}"
        raise Broken("the git folder is read-only, so a commit fails", *openings(run), detail=detail)
