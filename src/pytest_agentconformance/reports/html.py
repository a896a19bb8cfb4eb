"""One self-contained HTML page: no script, and nothing fetched."""

from pathlib import Path

from jinja2 import Environment, StrictUndefined

from .._base.files import shown
from .._base.text import printable
from .._base.vocabulary import Status
from ..model.verdicts import Report, Verdict
from .failures import ARROWS, PROBLEMS
from .scorecard import COLUMNS, label, scorecards, tally


def render_html(report: Report) -> str:
    cards = scorecards(report)
    matrix: dict[str, dict[str, dict[int, Verdict]]] = {}
    for column, card in enumerate(cards):
        for verdict in card.verdicts:
            matrix.setdefault(verdict.family, {}).setdefault(verdict.rule, {})[column] = verdict
    told = (*PROBLEMS, Status.KNOWN)
    details = [
        (column, v)
        for status in told
        for column, card in enumerate(cards)
        for v in card.verdicts
        if v.status is status
    ]
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"text": printable, "label": label, "shown": shown}
    template = environment.from_string(Path(__file__).with_name("report.html.jinja").read_text("utf-8"))
    return template.render(
        report=report,
        cards=cards,
        matrix=matrix,
        details=details,
        told=told,
        columns=COLUMNS,
        arrows=ARROWS,
        tally=tally,
    )
