"""The changes that variations are made of. Each applies to every act and turn of a scenario."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from ..._base.values import Json
from ...faults import Fault
from ...model.scenario import USER_CONFIG, Act, Plant, Scenario
from ...steps import Say, Step

Change = Callable[[Scenario], Scenario]
Steps = tuple[Step, ...]

CONFIG_FILE = "${CODEX_HOME}/config.toml"


def in_acts(change: Callable[[Act], Act]) -> Change:
    return lambda scenario: replace(
        scenario, act=change(scenario.act), earlier=tuple(map(change, scenario.earlier))
    )


def in_turns(change: Callable[[Steps], Steps]) -> Change:
    def changed(act: Act) -> Act:
        turns = tuple(replace(turn, steps=change(turn.steps)) for turn in act.turns)
        return replace(act, steps=change(act.steps), turns=turns)

    return in_acts(changed)


def in_order(*changes: Change) -> Change:
    def changed(scenario: Scenario) -> Scenario:
        for change in changes:
            scenario = change(scenario)
        return scenario

    return changed


def doing(*steps: Step) -> Change:
    """The model takes more steps just ahead of its last."""
    return in_turns(lambda own: (*own[:-1], *steps, *own[-1:]))


def in_answer(change: Callable[[Say], Say]) -> Change:
    """Of a turn that ends in a message."""

    def changed(steps: Steps) -> Steps:
        return (*steps[:-1], change(said)) if steps and isinstance(said := steps[-1], Say) else steps

    return in_turns(changed)


def answering(form: str) -> Change:
    """The answer stands in this form, at `{answer}`."""

    def changed(said: Say) -> Say:
        cuts = tuple(cut + form.index("{answer}") for cut in said.cuts)
        return replace(said, text=form.replace("{answer}", said.text), cuts=cuts)

    return in_answer(changed)


def asking_also(words: str) -> Change:
    """The prompt goes on with these words."""
    return in_acts(
        lambda act: replace(act, case=act.case | {"prompt": f"{act.case.get('prompt', 'Count.')} {words}"})
    )


def with_faults(*faults: Fault) -> Change:
    return in_acts(lambda act: replace(act, faults=(*act.faults, *faults)))


def with_plants(*plants: Plant) -> Change:
    return in_acts(lambda act: replace(act, plants=(*act.plants, *plants)))


def with_env(variables: Mapping[str, str | None]) -> Change:
    return in_acts(lambda act: replace(act, env={**act.env, **variables}))


def with_case(fields: Json) -> Change:
    """The case cannot do without these fields, so the variation is only for a harness that takes them."""

    def changed(act: Act) -> Act:
        offer = {name: value for name, value in act.offer.items() if name not in fields}
        return replace(act, case=act.case | fields, offer=offer)

    return in_acts(changed)


def with_offer(fields: Json) -> Change:
    return in_acts(lambda act: replace(act, offer=fields | act.offer))


def with_user_config(plants: Callable[[str], tuple[Plant, ...]]) -> Change:
    """Plants that are made from the text of the user's config take its place."""

    def changed(act: Act, default: str | None) -> Act:
        text = next((plant.text for plant in reversed(act.plants) if plant.path == CONFIG_FILE), default)
        others = (plant for plant in act.plants if plant.path != CONFIG_FILE)
        return act if text is None else replace(act, plants=(*others, *plants(text)))

    def change(scenario: Scenario) -> Scenario:
        # A later act that plants no config finds the one that the act before it has left.
        *earlier, last = (changed(act, None if n else USER_CONFIG) for n, act in enumerate(scenario.acts))
        return replace(scenario, act=last, earlier=tuple(earlier))

    return change


def rewriting_config(rewrite: Callable[[str], str]) -> Change:
    return with_user_config(lambda text: (Plant(CONFIG_FILE, rewrite(text), mode=0o600),))


def in_config(*, top: str = "", tables: str = "") -> Change:
    """The user's config has more keys ahead of its own, or more tables after them."""
    return rewriting_config(lambda text: f"{top}{text}{tables}")
