"""The little of the user's environment that a harness inherits."""

import copy
import os
import site
import sys
import tempfile
from functools import cache
from pathlib import Path

#: Variables that say where tools are or how they speak, and hold no secret.
_INHERITED = (
    *("LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "SHELL"),
    *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONPATH", "NODE_PATH", "GEM_HOME", "GEM_PATH"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "GOROOT", "DOTNET_ROOT"),
    *("PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN"),
)

_CACHES = "Library/Caches" if sys.platform == "darwin" else ".cache"

#: Launchers look for these under the home folder, which on a stage is empty.
_UNDER_HOME = {
    "npm_config_cache": ".npm",
    "COREPACK_HOME": ".cache/node/corepack",
    "NVM_DIR": ".nvm",
    "NODENV_ROOT": ".nodenv",
    "VOLTA_HOME": ".volta",
    "BUN_INSTALL": ".bun",
    "DENO_DIR": f"{_CACHES}/deno",
    "PYENV_ROOT": ".pyenv",
    "UV_CACHE_DIR": ".cache/uv",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "UV_TOOL_DIR": ".local/share/uv/tools",
    "POETRY_CACHE_DIR": f"{_CACHES}/pypoetry",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
    "MISE_CONFIG_DIR": ".config/mise",
    "RBENV_ROOT": ".rbenv",
    "RUSTUP_HOME": ".rustup",
    "CARGO_HOME": ".cargo",
    "GOPATH": "go",
    "GOCACHE": f"{_CACHES}/go-build",
    "GRADLE_USER_HOME": ".gradle",
}


@cache
def _launcher_folders(home: Path) -> dict[str, str]:
    found = {name: str(home / folder) for name, folder in _UNDER_HOME.items() if os.path.isdir(home / folder)}
    return found | {"PYTHONUSERBASE": site.getuserbase()}


def _coverage() -> dict[str, str]:
    """While coverage.py measures this process, as under pytest-cov, a Python harness is measured with it."""
    measuring = sys.modules["coverage"].Coverage.current() if "coverage" in sys.modules else None
    if not measuring or not hasattr(measuring.config, "serialize"):
        return {}
    config = copy.copy(measuring.config)
    config.parallel = True
    # A warning about a module that one run never imports would count as the harness's output.
    config.disable_warnings = [*config.disable_warnings, "module-not-imported", "no-data-collected"]
    return {"COVERAGE_PROCESS_CONFIG": config.serialize()}


def inherited_environment() -> dict[str, str]:
    inherited = _coverage() | {
        name: os.environ[name] for name in (*_INHERITED, *_UNDER_HOME) if name in os.environ
    }
    return {"LANG": "C.UTF-8"} | _launcher_folders(Path(os.path.expanduser("~"))) | inherited


def without_other_codex(search_path: str, own: Path) -> str:
    """When a launch fails, the search goes on along PATH, and must not come to a real codex.

    So each folder outside `own` that has one gives way to a folder of links to everything else in it.
    """
    folders = [Path(folder) for folder in search_path.split(os.pathsep)]
    for place, folder in enumerate(folders):
        if os.path.exists(folder / "codex") and not folder.is_relative_to(own):
            links = folders[place] = Path(tempfile.mkdtemp(prefix="path-", dir=own))
            for name in {*os.listdir(folder)} - {"codex"}:
                (links / name).symlink_to(folder.absolute() / name)
    return os.pathsep.join(map(str, folders))
