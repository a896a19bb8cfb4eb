"""The life of `fake_codex` and `real_codex`."""

import os
import shutil
from collections.abc import Iterator

import pytest

from .._base.errors import KitError
from ..model.config import load_config
from ..scripted import ScriptedCodex
from ..stage.tree import MARKER
from .options import config_path


def _real_codex(config: pytest.Config) -> ScriptedCodex:
    stand_ins = os.path.dirname(os.environ.get(MARKER, ""))
    search_path = os.pathsep.join(folder for folder in os.get_exec_path() if folder != stand_ins)
    binary = config.getoption("agentconformance_real_codex") or shutil.which("codex", path=search_path)
    if not binary:
        pytest.skip("no codex on PATH; give --agentconformance-real-codex a path or a version")
    return ScriptedCodex(real=binary)


def _fake_codex(config: pytest.Config) -> ScriptedCodex:
    path = config_path(config)
    return ScriptedCodex(
        config.getoption("agentconformance_codex") or (load_config(path).codex if path else None)
    )


def provide(config: pytest.Config, *, real: bool) -> Iterator[ScriptedCodex]:
    try:
        codex = _real_codex(config) if real else _fake_codex(config)
    except KitError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    with codex, pytest.MonkeyPatch.context() as patch:
        for name, value in codex.env.items():
            patch.setenv(name, value)
        yield codex
        if problems := codex._unseen_problems():
            pytest.fail("\n".join(problems), pytrace=False)
