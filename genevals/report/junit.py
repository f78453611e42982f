"""JUnit XML: a test case for each result and each gate."""

from __future__ import annotations

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, tostring

from genevals.analysis.gates import status_as_test
from genevals.report.failure import explain_failure, first_reason
from genevals.store import RunFolder
from genevals.store.summary import Summary
from genevals.text.printable import printable

_TAGS = {"fail": "failure", "error": "error", "undecided": "error", "tolerated": "skipped", "skip": "skipped"}


def junit_xml(runs: Iterable[tuple[RunFolder, Summary]]) -> bytes:
    root = Element("testsuites")
    root.extend(_suite(run, summary) for run, summary in runs)
    xml: bytes = tostring(_counted(root), encoding="utf-8", xml_declaration=True)
    return xml


def _suite(run: RunFolder, summary: Summary) -> Element:
    manifest = run.manifest
    suite = Element("testsuite", name=printable(manifest.suite), time=str(manifest.seconds), timestamp=manifest.started)

    def add(name: str, status: str, message: str, text: str | None = None, seconds: float = 0) -> None:
        case = SubElement(
            suite, "testcase", classname=printable(manifest.suite), name=printable(name), time=f"{seconds:.3f}"
        )
        if status in _TAGS:
            SubElement(case, _TAGS[status], message=printable(message)).text = text

    for result in run.results():
        outcome = status_as_test([result], manifest, lambda: summary.gates)
        name = f"{result.target}[{result.case}]" + (f" repeat {result.repeat}" if result.repeat else "")
        text = None if outcome in ("pass", "skip") else explain_failure([result], manifest)
        message = ("expected failure: " if outcome == "tolerated" else "") + first_reason([result])
        add(name, outcome, message or "no check applied", text, result.latency or 0)
    for gate in summary.gates:
        if gate.is_stated:
            add(f"gate[{gate.target}-{gate.check}] {gate.requirement}", gate.status, gate.reason)
    add("gate[suite]", summary.status, summary.reason)
    return _counted(suite)


def _counted(element: Element) -> Element:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    return element
