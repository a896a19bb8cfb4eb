"""The trust family, as far as ACP can express it: a session's folder, mode and config options."""

from ...model.evidence import Evidence
from ...model.findings import NotApplicable
from ...model.rule import Judge
from ..acp.frames import extend
from . import changes, choices, options, sandbox, workspace


def _unless_set_at_launch(judge: Judge, *fields: str) -> Judge:
    def on_acp(run: Evidence) -> None:
        launched = " ".join(word for each in run.launches for word in (*each.argv, *each.env.values()))
        for field in fields:
            if field in run.case and run.case[field] in launched:
                raise NotApplicable(
                    f"the client names the {field} at launch, where the fake agent reads none"
                )
        judge(run)

    return on_acp


def _if_modes_are_set(run: Evidence) -> None:
    """A client may keep to a sandbox by its answers to permission requests."""
    start = run.earlier[0] if run.earlier else run
    if all(turn.settings.sandbox == "workspace-write" for turn in start.turns):
        raise NotApplicable("the client leaves the session in the agent's own mode")
    (sandbox.sandbox_on_resume if run.earlier else sandbox.confined_again)(run)


_CHANGES = (changes.CHANGED_ON_RESUME, changes.CHANGED_BETWEEN_TURNS)
extend(
    "trust.model-as-asked", *_CHANGES, judge=_unless_set_at_launch(choices.model_follows, "model"), edition=2
)
extend(
    "trust.options-as-asked",
    *_CHANGES,
    judge=_unless_set_at_launch(options.options_apply, "effort"),
    edition=2,
)
extend(
    "trust.sandbox-on-resume",
    sandbox.NARROWED_ON_RESUME,
    changes.CHANGED_BETWEEN_TURNS,
    judge=_if_modes_are_set,
    edition=2,
)
extend("trust.workspace", workspace.STARTED_ELSEWHERE, edition=2)
