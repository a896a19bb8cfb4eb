"""Where a harness may have put a secret, and the checks that it did not.

A harness's *logs* are its stdout and stderr, the files that it wrote and its result. Its *return values* are
set apart from those: the result's `text` and `error`, and the stdout and stderr of an sdk driver.
"""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..._base.search import find, holds
from ..._base.vocabulary import SDK
from ...model.declared import PolicyKey
from ...model.evidence import Evidence, StageFile
from ...model.findings import Broken, NotApplicable
from ...model.journal import Frame, Launch
from ...model.result import Result

#: A harmless word that scenarios put beside a canary. Where it surfaces, the canary would have too.
MARKER = "quillwort"

#: Secrets by what a message calls them.
Secrets = Mapping[str, str]


@dataclass(frozen=True)
class Output:
    #: Words that hold from run to run, as a file's name may not.
    place: str
    content: str | bytes
    path: str = ""


def written_files(run: Evidence) -> list[StageFile]:
    """The files that the harness itself wrote, without its result."""
    return [file for file in run.files if not file.by_codex and file.path != run.case.get("result_path")]


def is_codex_input(run: Evidence, file: StageFile) -> bool:
    """Whether it is the login or a config of a home that codex was launched with. Secrets belong there."""
    folder, name = os.path.split(file.path)
    launches = (launch for act in (*run.earlier, run) for launch in act.launches)
    homes = {os.path.normpath(launch.codex_home) for launch in launches}
    return folder in homes and (name in ("auth.json", "config.toml") or name.endswith(".config.toml"))


def on_stage(run: Evidence, path: str) -> str:
    """A file's path from the stage. One in the folder where the harness starts may stay absolute."""
    return path.removeprefix(run.places["STAGE"] + os.sep)


def steady_names(paths: Iterable[str]) -> list[str]:
    """Words for each file that hold from run to run, as a name with a time or a pid in it would not."""
    seen: Counter[str] = Counter()
    names = []
    for path in paths:
        suffix = re.search(r"\.[a-z]{1,5}$", path)
        folder = (
            "the start folder"
            if os.path.isabs(path)
            else f"{path.rpartition(os.sep)[0].partition(os.sep)[0]}/"
        )
        sort = f"{suffix[0] + ' ' if suffix else ''}file under {folder}"
        seen[sort] += 1
        names.append(f"a {sort}" if seen[sort] == 1 else f"another {sort} ({seen[sort]})")
    return names


def logs(run: Evidence) -> list[Output]:
    found = [] if run.profile is SDK else _streams(run)
    for result in _results(run.result):
        rest = result.model_dump(exclude={"text", "error", "turns"}, exclude_unset=True)
        found += [Output(f"the result's `{name}`", json.dumps(value)) for name, value in rest.items()]
    files = [file for file in written_files(run) if not is_codex_input(run, file)]
    return found + [Output("a file", file.content, on_stage(run, file.path)) for file in files]


def return_values(run: Evidence) -> list[Output]:
    found = _streams(run) if run.profile is SDK else []
    for result in _results(run.result):
        found += [
            Output("the result's `text`", result.text or ""),
            Output("the result's `error`", result.error or ""),
        ]
    return found


def _streams(run: Evidence) -> list[Output]:
    return [Output("stdout", run.stdout), Output("stderr", run.stderr)]


def _results(result: Result | None) -> Iterator[Result]:
    if result:
        yield result
        yield from result.turns or ()


def expect_absent(
    secrets: Secrets, outputs: Sequence[Output], *sources: Frame | Launch, policy: PolicyKey | None = None
) -> None:
    """No output holds any of the secrets. Of `sources`, the one that carried a leaked one is shown."""
    for breach in leaked(secrets, outputs, *sources, policy=policy):
        raise breach


def leaked(
    secrets: Secrets, outputs: Sequence[Output], *sources: Frame | Launch, policy: PolicyKey | None = None
) -> Iterator[Broken]:
    """One breach for all that leaked, if anything did, with a fact for each secret in each place."""
    leaks = [
        (name, output, how)
        for name, secret in secrets.items()
        for output in outputs
        if (how := find(secret, output.content)) is not None
    ]
    if not leaks:
        return
    names = dict.fromkeys(name for name, _, _ in leaks)
    places = dict.fromkeys(output.place for _, output, _ in leaks)
    # A place that the message names alone needs no naming again.
    details = dict.fromkeys(
        ", ".join(filter(None, (output.path or (output.place if len(places) > 1 else ""), how)))
        for _, output, how in leaks
        if output.path or how
    )
    carriers = [
        (source, f"holds {name}")
        for name in names
        for source in sources
        if holds(secrets[name], source.text if isinstance(source, Frame) else " ".join(source.argv))
    ]
    facts = [f"{name} in {output.place}" for name, output, _ in leaks if not output.path]
    for name in names:
        files = steady_names(output.path for each, output, _ in leaks if each == name and output.path)
        facts += [f"{name} in {file}" for file in files]
    yield Broken(
        f"{listed(names)} leaked into {listed(places)}",
        *carriers[:1],
        detail="; ".join(details),
        facts=facts,
        policy=policy,
    )


def require_relayed(outputs: Iterable[Output], what: str) -> None:
    """The rule applies only if the marker, which stood beside the canary in `what`, surfaced."""
    if not any(holds(MARKER, output.content) for output in outputs):
        raise NotApplicable(
            f"the harness passes on nothing of {what}, so there is nothing to mask",
            enable="have the driver pass on the harness's log",
        )


def listed(words: Iterable[str]) -> str:
    *most, last = words
    return f"{', '.join(most)} and {last}" if most else last
