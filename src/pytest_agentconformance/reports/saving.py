"""Reports as files."""

from collections.abc import Mapping
from pathlib import Path

from .._base.files import write_all
from ..model.verdicts import Report
from .failures import urgency


def render(report: Report, kind: str) -> str:
    if kind == "junit":
        from .junit import render_junit

        return render_junit(report)
    if kind == "html":
        from .html import render_html

        return render_html(report)
    defects_first = tuple(sorted(report.results, key=urgency))
    return report.model_copy(update={"results": defects_first}).model_dump_json(indent=1) + "\n"


def save_reports(report: Report, paths: Mapping[str, Path | None]) -> None:
    """Write those of `json`, `junit` and `html` that have a path."""
    write_all((path, render(report, kind)) for kind, path in paths.items() if path)
