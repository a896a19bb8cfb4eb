"""The features that are on, and the tools that the model is offered."""

from __future__ import annotations

from .overrides import is_lost, parse_override

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .layers import Config


def features_on(config: Config) -> list[str]:
    release = config.release
    states = {name: about["default"] for name, about in release.features.items()}
    asked = config.get("features") or {}
    # In order of name, as codex reads them, which settles it between a feature and its alias.
    for name in sorted(asked):
        state = asked[name].get("enabled") if isinstance(asked[name], dict) else asked[name]
        feature = name if name in states else release.behaviour("feature_aliases", name)
        if feature in states and state is not None and not release.features[feature].get("fixed"):
            states[feature] = state
    return sorted(name for name, state in states.items() if state)


def tools_offered(config: Config, model: str, features: list[str]) -> list[str]:
    """Of `shell` and `subagents`."""
    release = config.release

    def switched_off(tool: str) -> bool:
        switches = release.behaviour("tool_switches", tool) or ()
        return any(not is_lost(parse_override(switch), config.values) for switch in switches)

    families = release.behaviour("subagents_by_model") or {}
    family = families.get(max((name for name in families if model.startswith(name)), key=len, default="*"))
    subagents = family == "always" or (family == "multi_agent" and "multi_agent" in features)
    offered = {
        "shell": not switched_off("shell"),
        "subagents": "multi_agent_v2" in features or (subagents and not switched_off("subagents")),
    }
    return [tool for tool, on in offered.items() if on]
