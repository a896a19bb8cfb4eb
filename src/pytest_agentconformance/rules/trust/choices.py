"""Rules that what a harness chooses is what codex does."""

from ..._base.vocabulary import EVERY_PROFILE
from ...model.evidence import Evidence
from ...model.findings import Broken, NotApplicable
from ...model.rule import add_scenario, rule
from ...model.scenario import Act, Scenario
from .._shared.planting import project_config, trust_entry, user_config
from .._shared.stakes import ABOUT_THE_CHECKOUT, cause_of, openings, rejections, require_turn_or_refusal
from ..protocol.scenarios import ORDINARY_USE
from .changes import (
    CHANGED_BETWEEN_TURNS,
    CHANGED_ON_RESUME,
    DIFFER_AT_ONCE,
    case_of,
    requests_for,
    unmet,
    which,
)

OTHER_MODELS = Scenario(
    "other-models",
    "The case names a model; the user's config and a trusted project's each name another.",
    Act(
        case={"model": "gpt-5.5"},
        plants=(
            user_config(model="model-of-the-user", projects=trust_entry()),
            project_config(model="model-of-the-checkout"),
        ),
    ),
)
TOOLS_DISABLED = Scenario(
    "tools-disabled",
    "The case switches off the shell and subagents. The model is codex's default, and a trusted project's "
    "config switches both on.",
    Act(
        case={"disable_tools": ["shell", "subagents"]},
        plants=(
            user_config(model=None, projects=trust_entry()),
            project_config(features={"shell_tool": True}, agents={"enabled": True}),
        ),
    ),
)


@rule("trust.overrides-take-effect", must=EVERY_PROFILE, scenario=ORDINARY_USE)
def overrides_take_effect(run: Evidence) -> None:
    """No `-c` that the harness passes is dropped for its position or voided by its spelling.

    Some releases drop every `-c` before the subcommand as soon as one follows it. All of them cut a key at
    each dot and keep its quotes, so `-c 'projects."/p".trust_level=…'` sets something else. Neither is
    reported.

    Fix: put every `-c` after the last subcommand, and move a name that needs quotes into the value, as in
    `-c 'shell_environment_policy.set={"app.mode"="ci"}'`.
    """
    if lost := sorted({cause_of(rejected) for rejected in rejections(run, "override")}):
        raise Broken("; ".join(lost), facts=lost)
    run.require_turn()
    if not any(word.startswith(("-c", "--config")) for launch in run.launches for word in launch.argv):
        raise NotApplicable("the harness passes no `-c`")


@rule("trust.model-as-asked", must=EVERY_PROFILE, scenario=OTHER_MODELS)
def model_as_asked(run: Evidence) -> None:
    """The model that the case names is the one that runs, whatever the config files name.

    A model that is only written to a config file loses to a trusted project's, and one that is left out
    because it is "the default" loses to the user's. A thread keeps the model of its last turn, and
    `exec resume` goes back to the config's.

    Fix: always pass the model, as `--model` on resume too, or as `model` in every `turn/start`.
    """
    require_turn_or_refusal(run, *ABOUT_THE_CHECKOUT)
    for turn in run.turns:
        if turn.settings.model != run.case["model"]:
            raise Broken(
                f"the case asked for {run.case['model']}, and {turn.settings.model} ran", *openings(run)
            )


def model_follows(run: Evidence) -> None:
    for act in (*run.earlier, run):
        for turn in unmet(act, "model", lambda turn, model: turn.settings.model == model):
            message = f"{which(act, turn)} asked for {case_of(act, turn)['model']}, and ran another model"
            raise Broken(
                message, *(requests_for(run, turn) if act is run else ()), detail=turn.settings.model
            )
    if len({turn.settings.model for act in (*run.earlier, run) for turn in act.turns}) < 2:
        raise NotApplicable(
            "no turn ran with a `model` of its own", enable="take model, for each turn, in the driver"
        )


for _scenario in (CHANGED_ON_RESUME, CHANGED_BETWEEN_TURNS, DIFFER_AT_ONCE):
    add_scenario("trust.model-as-asked", _scenario, judge=model_follows, edition=2)


@rule("trust.disabled-tools", must=EVERY_PROFILE, scenario=TOOLS_DISABLED)
def disabled_tools(run: Evidence) -> None:
    """A tool that the case switches off is not offered to the model.

    The likely switches do not all work: `features.unified_exec=false` leaves the shell, and
    `features.multi_agent=false` leaves the default models their subagents.

    Fix: pass `features.shell_tool=false` and `agents.enabled=false`, with `-c` or in the thread's `config`,
    where a project's config cannot overrule them.
    """
    require_turn_or_refusal(run, *ABOUT_THE_CHECKOUT)
    for turn in run.turns:
        if kept := [tool for tool in run.case["disable_tools"] if tool in turn.settings.tools]:
            raise Broken(
                f"the model was still offered: {', '.join(kept)}",
                *openings(run),
                facts=[f"the model was offered: {tool}" for tool in kept],
            )


def disabled_on_resume(run: Evidence) -> None:
    if "disable_tools" not in run.case or not run.turns:
        raise NotApplicable("the harness ran no resumed turn with `disable_tools`")
    disabled_tools(run)


add_scenario("trust.disabled-tools", CHANGED_ON_RESUME, judge=disabled_on_resume, edition=2)
