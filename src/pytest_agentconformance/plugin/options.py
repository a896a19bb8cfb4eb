"""The kit's config and options, as pytest's command line gives them."""

from pathlib import Path

import pytest

from .._base.errors import KitError
from .._base.vocabulary import Profile
from ..model.config import find_config
from ..suite.options import Options


def config_path(config: pytest.Config) -> Path | None:
    if given := config.getoption("agentconformance_config"):
        return config.invocation_params.dir / str(given)
    return find_config(config.invocation_params.dir) or find_config(config.rootpath)


def options_of(config: pytest.Config) -> Options:
    given = config.option
    if given.agentconformance_examples is not None and given.agentconformance_examples < 1:
        raise KitError("--agentconformance-examples must be at least 1")
    shared = getattr(config, "workerinput", {}).get("agentconformance_shared")
    return Options(
        rules=given.agentconformance_rule or (),
        harnesses=given.agentconformance_harness or (),
        profile=given.agentconformance_profile and Profile(given.agentconformance_profile),
        codex=given.agentconformance_codex,
        real_codex=given.agentconformance_real_codex,
        seed=given.agentconformance_seed or Options.seed,
        examples=given.agentconformance_examples or Options.examples,
        strict=given.agentconformance_strict,
        replays=True,
        shared=shared and Path(shared),
    )
