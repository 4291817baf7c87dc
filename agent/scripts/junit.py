"""A run's outcomes as JUnit XML, for a CI system to show."""

import re
from collections.abc import Sequence
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ...memory import shorten
from .runner import Outcome

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {"failed": "failure", "error": "error", "skipped": "skipped"}


def junit_xml(script: str, outcomes: Sequence[Outcome]) -> bytes:
    root = Element("testsuites", {"name": script, **_counts(outcomes)})
    for session, group in groupby(outcomes, key=lambda outcome: outcome.placed.session):
        steps = list(group)
        suite = SubElement(root, "testsuite", {"name": session, **_counts(steps)})
        for outcome in steps:
            name = f"{outcome.placed.number}. {shorten(outcome.placed.step.text, 80)}"
            case = SubElement(
                suite, "testcase", name=name, classname=f"{script}.{session}", time=f"{outcome.seconds:.3f}"
            )
            if tag := _TAGS.get(outcome.status):
                SubElement(case, tag, message=next(iter(outcome.problems), "")).text = "\n".join(outcome.problems)
            SubElement(case, "system-out").text = outcome.result.answer
    indent(root)
    text = _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode()


def _counts(outcomes: Sequence[Outcome]) -> dict[str, str]:
    statuses = [outcome.status for outcome in outcomes]
    names = {"failures": "failed", "errors": "error", "skipped": "skipped"}
    counts = {name: str(statuses.count(status)) for name, status in names.items()}
    return {"tests": str(len(outcomes)), **counts, "time": f"{sum(outcome.seconds for outcome in outcomes):.3f}"}
