"""One HTML page that fetches nothing. Its only script filters; all else works with scripts off."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .._base.files import shown
from .._base.text import printable
from .._base.vocabulary import Kind, Status
from ..model.verdicts import Moment, Report, Verdict
from .failures import ARROWS, PROBLEMS, fixes, grouped, urgency
from .scorecard import COLUMNS, label, scorecards, tally
from .summary import answers, warnings

_PAGES = Path(__file__).with_name("pages")
_TOLD = (*PROBLEMS, Status.KNOWN)
#: So many rows stay in view on each side of an offending step, or at both ends if there is none.
_CONTEXT = 4


@dataclass(frozen=True)
class Stretch:
    """Rows of a timeline that are all in view or all folded away. A row is one step, or a run of deltas."""

    rows: list[list[Moment]]
    in_view: bool


def stretches(timeline: Sequence[Moment]) -> list[Stretch]:
    def row_of(moment: Moment) -> object:
        is_delta = moment.event.lower().endswith("delta") or "_chunk" in moment.summary[:50]
        return moment.event if is_delta and not moment.marked else id(moment)

    rows = [list(row) for _, row in groupby(timeline, row_of)]
    anchors = [place for place, row in enumerate(rows) if row[0].marked] or [0, len(rows) - _CONTEXT]
    near = groupby(enumerate(rows), lambda each: any(abs(each[0] - at) <= _CONTEXT for at in anchors))
    found = [([row for _, row in members], in_view) for in_view, members in near]
    return [Stretch(rows, in_view or len(rows) <= 2) for rows, in_view in found]


def render_page(name: str, **values: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader(_PAGES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"text": printable, "label": label, "shown": shown, "stretches": stretches}
    script = (_PAGES / "filter.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals |= {"arrows": ARROWS, "told": _TOLD, "script": script, "digest": digest}
    return environment.get_template(name).render(**values)


def render_html(report: Report) -> str:
    cards = scorecards(report)
    columns = {id(verdict): column for column, card in enumerate(cards) for verdict in card.verdicts}
    matrix: dict[str, dict[str, dict[int, Verdict]]] = {}
    for verdict in report.results:
        matrix.setdefault(verdict.family, {}).setdefault(verdict.rule, {})[columns[id(verdict)]] = verdict
    known = [[verdict] for verdict in sorted(report.results, key=urgency) if verdict.status is Status.KNOWN]
    return render_page(
        "report.html.jinja",
        report=report,
        cards=cards,
        matrix=matrix,
        groups=[*grouped(report.results), *known],
        column_of=lambda verdict: columns[id(verdict)],
        statuses=COLUMNS,
        kinds=list(Kind),
        warnings=list(warnings(report)),
        answers=answers,
        fixes=fixes,
        tally=tally,
    )
