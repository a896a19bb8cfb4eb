"""JUnit XML. As under pytest, only `pass` is a passed test."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .._base.text import one_line
from .._base.vocabulary import Status
from ..model.verdicts import Report, Verdict
from .failures import PROBLEMS, describe, urgency
from .scorecard import scorecards

_TOTALS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render_junit(report: Report) -> str:
    suites = Element("testsuites", name="agentconformance")
    for card in scorecards(report):
        suite = SubElement(suites, "testsuite", name=f"{card.harness} ({card.setting})")
        suite.extend(_case(verdict, report.strict) for verdict in sorted(card.verdicts, key=urgency))
        suite.set("tests", str(len(suite)))
        for total, tag in _TOTALS.items():
            suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    indent(suites)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(suites, encoding="unicode")}\n'


def _case(verdict: Verdict, strict: bool) -> Element:
    case = Element("testcase", classname=verdict.harness, name=verdict.rule)
    if verdict.kind:
        SubElement(SubElement(case, "properties"), "property", name="kind", value=verdict.kind.value)
    if verdict.status is not Status.PASS:
        tags = {Status.FAIL: "failure", Status.ERROR: "error"} | (
            {Status.NOT_EXERCISED: "failure"} if strict else {}
        )
        tag = tags.get(verdict.status, "skipped")
        outcome = SubElement(case, tag, type=verdict.status.value, message=one_line(verdict.message))
        outcome.text = describe(verdict) if verdict.status in PROBLEMS else None
    return case
