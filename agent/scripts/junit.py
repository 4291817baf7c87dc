"""Writes a run's outcomes as JUnit XML, for a CI system to show."""

import hashlib
import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, indent, tostring

from ...memory.base.text import shorten
from ...tools.atomic import require_replaceable, write_atomically
from .runner import Outcome

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {"failed": "failure", "error": "error", "skipped": "skipped"}
_DECLARATION = '<?xml version="1.0" encoding="utf-8"?>\n'


class JunitReport:
    def __init__(self, path: Path, script: str, store: str) -> None:
        """Refuse a path that holds anything but an earlier report. `store` is where the run keeps its memories."""
        self._path, self._script = path, script
        self._mark = f"<!-- camer run {hashlib.sha256(store.encode(errors='replace')).hexdigest()[:16]} -->\n"
        self._check()

    def write(self, outcomes: Sequence[Outcome]) -> None:
        self._check()  # the run itself may have written there
        write_atomically(self._path, f"{_DECLARATION}{self._mark}{_xml(self._script, outcomes)}\n".encode())

    def _check(self) -> None:
        require_replaceable(self._path, self._is_earlier, "report of a run on this store")

    def _is_earlier(self, path: Path) -> bool:
        """Whether the file is this run's earlier report. An older release's has no mark, and is known by form."""
        with path.open(encoding="utf-8", errors="replace") as file:
            if file.readline(len(_DECLARATION)) != _DECLARATION:
                return False
            second = file.readline()
            if not second.startswith("<testsuites "):
                return second == self._mark
            try:
                root = fromstring(second + file.read())
            except ParseError:
                return False
        return root.get("name") == self._script and all(
            case.get("classname") == f"{self._script}.{suite.get('name')}" for suite in root for case in suite
        )


def _xml(script: str, outcomes: Sequence[Outcome]) -> str:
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
    return _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", tostring(root, encoding="unicode"))


def _counts(outcomes: Sequence[Outcome]) -> dict[str, str]:
    statuses = [outcome.status for outcome in outcomes]
    names = {"failures": "failed", "errors": "error", "skipped": "skipped"}
    counts = {name: str(statuses.count(status)) for name, status in names.items()}
    return {"tests": str(len(outcomes)), **counts, "time": f"{sum(outcome.seconds for outcome in outcomes):.3f}"}
