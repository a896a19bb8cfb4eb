"""The values that the layers hand each other: rules, scenarios, evidence, verdicts, the config and packs."""
