"""The features that are on, and the tools that the model is offered."""

from __future__ import annotations

from .overrides import is_lost, parse_override

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .layers import Config


def features_on(config: Config) -> list[str]:
    release = config.release
    states = {name: about["default"] for name, about in release.features.items()} | release.switched
    asked = config.get("features") or {}
    # In order of name, as codex reads them, which settles it between a feature and its alias.
    for name in sorted(asked):
        state = asked[name].get("enabled") if isinstance(asked[name], dict) else asked[name]
        feature = name if name in states else release.behaviour("feature_aliases", name)
        if feature in states and state is not None and not release.features[feature].get("fixed"):
            states[feature] = state
    return sorted(name for name, state in states.items() if state)


def subagent_family(config: Config, model: str, features: list[str]) -> str:
    """Which subagents a new thread gets: those it has `always`, those of `multi_agent`, or `never`."""
    if "multi_agent_v2" in features:
        return "always"
    family = _family_of(config, model)
    lacks_feature = family == "multi_agent" and "multi_agent" not in features
    return "never" if lacks_feature or _switched_off(config, "subagents always") else family


def tools_offered(config: Config, model: str, family: str, features: list[str]) -> list[str]:
    """Of `shell` and `subagents`."""
    subagents = family != "never" and not _switched_off(config, f"subagents {family}")
    if subagents and family == "multi_agent" and _family_of(config, model) != family:
        subagents = config.release.behaviour("subagents_shown_after_model_change")
    offered = {
        "shell": not _switched_off(config, "shell"),
        "subagents": subagents or "multi_agent_v2" in features,
    }
    return [tool for tool, on in offered.items() if on]


def _family_of(config: Config, model: str) -> str:
    families: dict[str, str] = config.release.behaviour("subagents_by_model") or {}
    closest = max((name for name in families if model.startswith(name)), key=len, default="*")
    return families.get(closest, "never")


def _switched_off(config: Config, tool: str) -> bool:
    switches = config.release.behaviour("tool_switches", tool) or ()
    # That feature has its say through the family, where `--enable` and its aliases count too.
    switches = [switch for switch in switches if not switch.startswith("features.multi_agent=")]
    return any(not is_lost(parse_override(switch), config.values) for switch in switches)
